def current_pods(deployment):
    status = deployment["status"]
    if status.get("observedGeneration") != deployment["metadata"]["generation"]:
        return 0
    return min(status.get("availableReplicas", 0), status.get("updatedReplicas", 0))


def checkReady(keg, props, resultBuilder, log, *args, **kwargs):
    name = props["system_properties"]["resource_name_label"]
    namespace = props["deployment_location"]["properties"]["defaultObjectNamespace"]

    found, cache = keg.helm_releases.get(f"{name}-cache", namespace)
    if not found:
        return resultBuilder.failed("the cache is not installed")

    for objects, server in [(cache.objects, f"{name}-cache"), (keg.objects, name)]:
        found, deployment = objects.get("apps/v1", "Deployment", server, namespace=namespace)
        available = current_pods(deployment) if found else 0
        wanted = deployment["spec"]["replicas"] if found else 1
        if available < wanted:
            log.entry(f"{server} has {available} of {wanted} Pods")
            return resultBuilder.notReady()

    found, job = keg.objects.get("batch/v1", "Job", f"{name}-smoke-test", namespace=namespace)
    conditions = job["status"].get("conditions", []) if found else []
    outcomes = [condition["type"] for condition in conditions if condition["status"] == "True"]
    if "Failed" in outcomes:
        return resultBuilder.failed("the smoke test failed")
    if "Complete" not in outcomes:
        log.entry("the smoke test has not passed yet")
        return resultBuilder.notReady()
    return resultBuilder.ready()
