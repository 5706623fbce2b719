"""The least that `k8s_status` could do. The real collection is not on PyPI, and a lower bound needs no more."""

from ansible.module_utils.basic import AnsibleModule
from kubernetes import client, config


def main() -> None:
    text = {name: {"type": "str"} for name in ("api_version", "kind", "name", "namespace")}
    module = AnsibleModule({**text, "force": {"type": "bool"}, "status": {"type": "dict"}})
    given = module.params
    group, version = given["api_version"].split("/")
    config.load_kube_config()
    client.CustomObjectsApi().patch_namespaced_custom_object_status(
        group, version, given["namespace"], f"{given['kind'].lower()}s", given["name"], {"status": given["status"]}
    )
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
