- name: Check the component
  ansible.builtin.assert:
    quiet: true
    that:
      - component.name is match('^[a-z]+$')
      - component.tier in tiers
      - component.needs | difference(components | map(attribute='name')) | length == 0

- name: Apply its tier
  ansible.builtin.set_fact:
    tiered: "{{ base | combine(tiers[component.tier], recursive=true, list_merge='append') }}"

- name: Apply the overrides
  ansible.builtin.set_fact:
    chosen: "{{ tiered | combine(overrides.get('all', {}), overrides.get(component.name, {}), recursive=true) }}"

- name: Forget the last component's upstreams
  ansible.builtin.set_fact:
    upstreams: {}

- name: Find its upstreams
  ansible.builtin.set_fact:
    upstreams: "{{ upstreams | combine({item: 'http://%s-%s:%d' | format(ansible_operator_meta.name, item, base.port)}) }}"
  loop: "{{ component.needs }}"

- name: Add the upstreams and caches
  ansible.builtin.set_fact:
    settings: >-
      {{ chosen.settings | combine({'upstreams': upstreams, 'caches': caches.resources | map(attribute='metadata.name') | sort},
                                   recursive=true) }}

- name: Raise the timeouts of batch work
  ansible.builtin.set_fact:
    settings: "{{ settings | combine({'http': {'timeouts': {'write': 600}}}, recursive=true) }}"
  when: component.tier == 'batch'

- name: Require a certificate
  when: settings.http.tls.enabled | bool
  block:
    - name: Name it
      ansible.builtin.set_fact:
        settings: "{{ settings | combine({'http': {'tls': {'secret': full_name ~ '-tls'}}}, recursive=true) }}"
    - name: Refuse old protocols
      ansible.builtin.fail:
        msg: "{{ component.name }} allows TLS 1.0"
      when: "'1.0' in settings.http.tls.versions"

- name: List its features
  ansible.builtin.set_fact:
    features: "{{ settings.features | dict2items | selectattr('value') | map(attribute='key') | sort }}"

- name: Render its configuration
  ansible.builtin.set_fact:
    configuration: "{{ lookup('template', 'service.ini.j2') }}"

- name: Note the checksum
  ansible.builtin.set_fact:
    checksums: "{{ checksums | default({}) | combine({component.name: (configuration ~ settings | to_json) | hash('sha1')}) }}"

- name: Store the configuration
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: "{{ full_name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
        labels: "{{ component_labels }}"
      data:
        service.ini: "{{ configuration }}"
        settings.yaml: "{{ settings | to_nice_yaml(indent=2) }}"

- name: Run it
  kubernetes.core.k8s:
    apply: true
    definition: "{{ lookup('template', 'deployment.yaml.j2') | from_yaml }}"

- name: Give it an address
  kubernetes.core.k8s:
    template: service.yaml.j2
  when: component.tier != 'batch'

- name: Say so
  ansible.builtin.debug:
    msg: "{{ full_name }} has {{ features | join(', ') }}"
