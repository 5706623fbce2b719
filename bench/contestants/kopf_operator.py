#!/usr/bin/env python3
"""The Memcached role's logic on kopf, behind the flags, probe and counter that the benchmark expects."""

import argparse
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import kopf
from kubernetes import client, config

GROUP, VERSION, PLURAL = "bench.example.com", "v1", "memcacheds"
ready = threading.Event()
reconciles = 0


def reconcile(body: Any, **_: Any) -> None:
    global reconciles
    name, namespace, size = body["metadata"]["name"], body["metadata"]["namespace"], body["spec"]["size"]
    labels = {"app": "memcached", "instance": name}
    owner = {"apiVersion": body["apiVersion"], "kind": body["kind"], "name": name, "uid": body["metadata"]["uid"]}
    metadata = {"name": name, "labels": labels, "ownerReferences": [owner]}
    container = {
        "name": "memcached",
        "image": "memcached:1.6-alpine",
        "args": ["--memory-limit=64", "--verbose"],
        "ports": [{"name": "memcached", "containerPort": 11211}],
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}

    deployment = unless_absent(apps.read_namespaced_deployment, name, namespace)
    if deployment is None:
        spec = {"replicas": size, "selector": {"matchLabels": labels}, "template": template}
        apps.create_namespaced_deployment(namespace, {"metadata": metadata, "spec": spec})
    elif deployment.spec.replicas != size:
        apps.patch_namespaced_deployment(name, namespace, {"spec": {"replicas": size}})

    if unless_absent(core.read_namespaced_service, name, namespace) is None:
        ports = [{"name": "memcached", "port": 11211, "targetPort": 11211}]
        core.create_namespaced_service(namespace, {"metadata": metadata, "spec": {"selector": labels, "ports": ports}})

    pods = core.list_namespaced_pod(namespace, label_selector="app=memcached").items
    nodes = [pod.spec.node_name for pod in pods if pod.status.phase == "Running"]
    state = "Green" if len(nodes) >= size else "Yellow" if nodes else "Red"
    status = {"state": state, "pods": f"{len(nodes)}/{size}", "nodes": nodes}
    custom.patch_namespaced_custom_object_status(GROUP, VERSION, namespace, PLURAL, name, {"status": status})
    reconciles += 1


def repair(event: Any, name: str, namespace: Any, **_: Any) -> None:
    if event["type"] == "DELETED":
        reconcile(custom.get_namespaced_custom_object(GROUP, VERSION, namespace, PLURAL, name))


def unless_absent(read: Any, name: str, namespace: str) -> Any:
    try:
        return read(name, namespace)
    except client.ApiException as error:
        if error.status != 404:
            raise
        return None


class Endpoints(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200 if ready.is_set() else 503)
        self.end_headers()
        self.wfile.write(f"controller_runtime_reconcile_total {reconciles}\n".encode())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["run"])
    parser.add_argument("--metrics-bind-address", required=True)
    parser.add_argument("--health-probe-bind-address", required=True)
    parser.add_argument("--reconcile-period", type=lambda text: int(text.removesuffix("ms")) / 1000)
    options = parser.parse_args()

    for address in options.metrics_bind_address, options.health_probe_bind_address:
        host, port = address.split(":")
        threading.Thread(target=HTTPServer((host, int(port)), Endpoints).serve_forever, daemon=True).start()

    for cause in kopf.on.create, kopf.on.update, kopf.on.resume:
        cause(GROUP, VERSION, PLURAL)(reconcile)
    for group, plural in ("", "services"), ("apps", "deployments"):
        kopf.on.event(group, "v1", plural, labels={"app": "memcached"})(repair)
    if period := options.reconcile_period:
        kopf.timer(GROUP, VERSION, PLURAL, interval=period, initial_delay=period)(reconcile)

    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.execution.max_workers = 16
    kopf.run(namespaces=[os.environ["WATCH_NAMESPACE"]], standalone=True, settings=settings, ready_flag=ready)


if __name__ == "__main__":
    config.load_kube_config()
    apps: Any = client.AppsV1Api()
    core: Any = client.CoreV1Api()
    custom = client.CustomObjectsApi()
    main()
