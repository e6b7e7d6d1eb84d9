//! Real local clusters, each in its own sandbox.

mod access;
mod charts;
mod full_disk;
mod games;
mod images;
mod ledger;
mod lifecycle;
mod logs;
mod manifests;
mod network;
mod persistence;
mod pools;
mod recovery;
mod rehearsal;
mod terminal;
mod upgrades;

use crate::support::eventually;
use crate::support::sandbox::{BUSYBOX, Sandbox};

/// A pod on `pool` that serves its own name over HTTP, and a Service of that name.
fn web_server(name: &str, namespace: &str, pool: &str) -> String {
    format!(
        "---
apiVersion: v1
kind: Pod
metadata: {{name: {name}, namespace: {namespace}, labels: {{app: {name}}}}}
spec:
  nodeSelector: {{keelyard/pool: {pool}}}
  tolerations: [{{key: dedicated, operator: Exists}}]
  terminationGracePeriodSeconds: 1
  containers:
  - name: web
    image: {BUSYBOX}
    command: [sh, -c, 'echo {name} > /tmp/index.html; exec httpd -f -h /tmp']
    resources: {{limits: {{memory: 32Mi}}}}
---
apiVersion: v1
kind: Service
metadata: {{name: {name}, namespace: {namespace}}}
spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}
"
    )
}

impl Sandbox {
    /// The reply that `pod` gets from `host`, or `None` if it cannot connect. `pod` may start with
    /// `-n NAMESPACE`.
    fn fetch(&self, pod: &str, host: &str) -> Option<String> {
        let script = format!("echo ran; timeout 3 wget -qO- {host}");
        let ran = self.kubectl(&format!("exec {pod} -- sh -c '{script}'"));
        Some(ran.stdout.strip_prefix("ran\n")?.trim().to_owned()).filter(|_| ran.code == Some(0))
    }

    #[track_caller]
    fn assert_reaches(&self, pod: &str, host: &str, reply: &str) {
        eventually(&format!("{pod} reaches {host}"), || {
            self.fetch(pod, host).as_deref() == Some(reply)
        });
    }

    #[track_caller]
    fn assert_cannot_reach(&self, pod: &str, host: &str) {
        self.kubectl(&format!("exec {pod} -- true")).ok();
        assert_eq!(self.fetch(pod, host), None, "{pod} reaches {host}");
    }

    fn node_names(&self) -> String {
        self.get("nodes", "{.items[*].metadata.name}")
    }
}
