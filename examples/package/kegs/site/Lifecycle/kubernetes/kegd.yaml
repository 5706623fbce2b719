compose:
  - name: Create
    deploy:
      - helm:
          chart: cache
          name: "{{ system_properties.resource_name_label }}-cache"
          values: cache-values.yaml
      - objects:
          file: web.yaml
      - objects:
          file: smoke-test.yaml
        immediateCleanupOn: Always
    checkReady:
      script: ready.py
      maxAttempts: -1
      timeoutSeconds: 180
    getOutputs: outputs.py
