{% set name = system_properties.resource_name_label -%}
apiVersion: batch/v1
kind: Job
metadata:
  name: "{{ name }}-smoke-test"
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: fetch
          image: busybox:1.37
          command: [wget, --spider, "http://{{ name }}"]
