- hosts: localhost
  gather_facts: false
  vars:
    deployment:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: app
        namespace: "{{ ns }}"
        annotations:
          image.openshift.io/triggers: '[{"fieldPath": "spec.template.spec.containers[0].image"}]'
      spec:
        selector: { matchLabels: { app: app } }
        template:
          metadata: { labels: { app: app } }
          spec: { containers: [{ name: app, image: "{{ image }}" }] }
  tasks:
    - community.okd.k8s: { definition: "{{ deployment }}" }
      vars: { image: built }
    - community.okd.k8s: { definition: "{{ deployment }}" }
      vars: { image: placeholder }
      register: okd
    - k8s: { definition: "{{ deployment }}" }
      collections: [community.okd]
      vars: { image: placeholder }
      register: listed
    - k8s: { definition: "{{ deployment }}" }
      vars: { image: placeholder }
      register: plain
    - assert:
        that:
          - okd.result.spec.template.spec.containers[0].image == 'built' and not okd.changed and not listed.changed
          - plain.result.spec.template.spec.containers[0].image == 'placeholder'
