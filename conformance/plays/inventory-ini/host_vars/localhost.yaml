of_host: "{{ level }} host"
