size: 1
service_type: ClusterIP
service_port: 11211
