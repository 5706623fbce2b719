def getOutputs(keg, props, resultBuilder, log, *args, **kwargs):
    name = props["system_properties"]["resource_name_label"]
    namespace = props["deployment_location"]["properties"]["defaultObjectNamespace"]
    _, service = keg.objects.get("v1", "Service", name, namespace=namespace)
    _, cache = keg.helm_releases.get(f"{name}-cache", namespace)
    resultBuilder.setOutput("url", f"http://{service['spec']['clusterIP']}")
    resultBuilder.setOutput("cacheMegabytes", cache.info["computedValues"]["megabytes"])
