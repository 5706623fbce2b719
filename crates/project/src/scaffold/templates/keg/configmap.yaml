apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ system_properties.resource_name_subdomain | tojson }}
data:
  message: {{ message | default("Hello") | tojson }}
