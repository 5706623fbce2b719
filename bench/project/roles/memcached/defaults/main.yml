size: 1
service_port: 11211
service_type: ClusterIP
