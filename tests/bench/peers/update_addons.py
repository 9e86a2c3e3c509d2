"""Updates a cluster's three default add-ons to EKS's defaults, as a Lambda function or a script.

Usage: ORDER=serial|parallel python update_addons.py CLUSTER
"""

import base64
import os
import sys
import tempfile
import time
from typing import Any

import boto3
from botocore.signers import RequestSigner
from kubernetes import client

WORKLOADS = {"kube-proxy": "kube-proxy", "vpc-cni": "aws-node", "coredns": "coredns"}

session = boto3.Session()
eks = session.client("eks")


def handler(event: dict[str, Any], _context: object) -> dict[str, str]:
    return update(event["resources"][0].rpartition("/")[2])


def update(name: str) -> dict[str, str]:
    cluster = eks.describe_cluster(name=name)["cluster"]
    together = os.environ["ORDER"] == "parallel"
    batches = [list(WORKLOADS)] if together else [[addon] for addon in WORKLOADS]
    targets = {addon: default_version(addon, cluster["version"]) for addon in WORKLOADS}
    with tempfile.NamedTemporaryFile() as authority:
        authority.write(base64.b64decode(cluster["certificateAuthority"]["data"]))
        authority.flush()
        configuration = client.Configuration(host=cluster["endpoint"])
        configuration.ssl_ca_cert = authority.name
        with client.ApiClient(configuration) as api:
            for batch in batches:
                updates = {addon: start(name, addon, targets[addon]) for addon in batch}
                for addon, update_id in updates.items():
                    if update_id:
                        wait(name, addon, update_id)
                # A token expires after 15 minutes, and an update may take longer.
                api.set_default_header("Authorization", f"Bearer {token(name)}")
                for addon in batch:
                    check_rollout(client.AppsV1Api(api), WORKLOADS[addon])
    return targets


def default_version(addon: str, kubernetes: str) -> str:
    pages = eks.get_paginator("describe_addon_versions").paginate(
        addonName=addon, kubernetesVersion=kubernetes
    )
    return next(
        str(version["addonVersion"])
        for page in pages
        for offer in page["addons"]
        for version in offer["addonVersions"]
        if any(fit["defaultVersion"] for fit in version["compatibilities"])
    )


def start(name: str, addon: str, target: str) -> str | None:
    live = eks.describe_addon(clusterName=name, addonName=addon)["addon"]
    if live["addonVersion"] == target:
        return None
    # EKS drops a role that is not sent again.
    role = {key: live[key] for key in ["serviceAccountRoleArn"] if key in live}
    reply = eks.update_addon(
        clusterName=name,
        addonName=addon,
        addonVersion=target,
        resolveConflicts="PRESERVE",
        **role,
    )
    return str(reply["update"]["id"])


def wait(name: str, addon: str, update_id: str) -> None:
    # An add-on still reads ACTIVE just after the call, so the waiter alone can return too soon.
    while True:
        eks.get_waiter("addon_active").wait(clusterName=name, addonName=addon)
        reply = eks.describe_update(name=name, addonName=addon, updateId=update_id)
        if reply["update"]["status"] == "Successful":
            return
        if reply["update"]["status"] != "InProgress":
            raise RuntimeError(f"{addon}: {reply['update']['errors']}")
        time.sleep(3)


def token(name: str) -> str:
    region = session.region_name
    signer = RequestSigner(
        eks.meta.service_model.service_id,
        region,
        "sts",
        "v4",
        session.get_credentials(),
        session.events,
    )
    request = {
        "method": "GET",
        "url": f"https://sts.{region}.amazonaws.com/"
        "?Action=GetCallerIdentity&Version=2011-06-15",
        "body": {},
        "headers": {"x-k8s-aws-id": name},
        "context": {},
    }
    url = signer.generate_presigned_url(request, "", expires_in=60)
    return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


def check_rollout(apps: Any, workload: str) -> None:
    for _ in range(60):
        if workload == "coredns":
            found = apps.read_namespaced_deployment(workload, "kube-system")
            status, wanted = found.status, found.spec.replicas
            counts = status.updated_replicas, status.available_replicas
        else:
            found = apps.read_namespaced_daemon_set(workload, "kube-system")
            status, wanted = found.status, found.status.desired_number_scheduled
            counts = status.updated_number_scheduled, status.number_available
        is_current = status.observed_generation >= found.metadata.generation
        if is_current and counts == (wanted, wanted):
            return
        time.sleep(5)
    raise TimeoutError(f"{workload} did not roll out")


if __name__ == "__main__":
    print(update(sys.argv[1]))
