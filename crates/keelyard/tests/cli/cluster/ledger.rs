//! Talks to the chart `ledger` from this machine, through its load balancer.

use crate::support::eventually;
use crate::support::json::text;
use crate::support::sandbox::Sandbox;

pub(super) struct Ledger<'a> {
    sandbox: &'a Sandbox,
    pub(super) address: String,
}

impl<'a> Ledger<'a> {
    /// Finds the address of the release `ledger` in the output of `status`, which is that command.
    pub(super) fn find(sandbox: &'a Sandbox, status: &str) -> Self {
        let status = sandbox.keelyard(&format!("{status} --output json")).json();
        let mut all = status["loadBalancers"].as_array().unwrap().iter();
        let address = text(&all.find(|it| it["service"] == "ledger").unwrap()["address"]);
        Self { sandbox, address }
    }

    pub(super) fn write(&self, entry: &str) {
        assert_eq!(self.get(&format!("cgi-bin/write?{entry}")), "stored");
    }

    /// kube-proxy takes a moment to learn of a pod that has become ready, so this retries.
    pub(super) fn get(&self, path: &str) -> String {
        let script = format!("timeout 2 busybox wget -qO- '{}/{path}' || true", self.address);
        let mut reply = String::new();
        eventually("the load balancer answers", || {
            reply = self.sandbox.shell(&script);
            !reply.is_empty()
        });
        reply.trim().to_owned()
    }
}
