{% set name = system_properties.resource_name_label -%}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "{{ name }}"
spec:
  replicas: {{ replicas | int }}
  selector:
    matchLabels:
      app: "{{ name }}"
  template:
    metadata:
      labels:
        app: "{{ name }}"
    spec:
      containers:
        - name: web
          image: nginxinc/nginx-unprivileged:1.27-alpine
          readinessProbe:
            httpGet:
              port: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: "{{ name }}"
spec:
  selector:
    app: "{{ name }}"
  ports:
    - port: 80
      targetPort: 8080
