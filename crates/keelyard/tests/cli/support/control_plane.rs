//! A real API server in place of a cloud's. The test decides which tokens it accepts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

use keelyard_fakes::Kubernetes;
use serde_json::{Value, json};

use super::cloud::{CloudProject, Fake};
use super::json::{list, text};
use super::running::Running;
use super::sandbox::Sandbox;
use super::{Run, eventually};

const ENDPOINT: &str = "https://127.0.0.1:6443";

/// Records each write of the cluster's creator once the API server has made it.
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: [creator], verbs: [create, update, patch, delete, deletecollection]}]
";

/// Starts a webhook for the API server, and returns the kubeconfig that names it.
fn webhook(answer: impl Fn(Value) -> Value + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let headers =
                stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
            let length = headers.filter_map(|it| it.strip_prefix("Content-Length: ")?.parse().ok());
            let length = length.last().unwrap();
            let reply = answer(serde_json::from_reader(stream.by_ref().take(length)).unwrap());
            let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
            write!(stream.get_mut(), "{head}\r\n\r\n{reply}").unwrap();
        }
    });
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": {"server": url}}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    });
    kubeconfig.to_string()
}

/// The Kubernetes user that has created the cluster.
pub(crate) fn creator() -> Value {
    json!({"username": "creator", "groups": ["system:masters"]})
}

pub(crate) struct ControlPlane {
    _processes: [Running; 3],
    certificate: String,
}

impl ControlPlane {
    /// Each token that it `admits` is the creator's. It has no RBAC, and so starts sooner.
    pub(crate) fn start(sandbox: &Sandbox, admits: fn(&str) -> bool) -> Self {
        Self::with_flags(sandbox, move |token| admits(token).then(creator), "")
    }

    /// A control plane with RBAC, on which `user_of` says whose a token is. `on_write` gets the
    /// audit event of each of the creator's writes, before the creator gets the response.
    pub(crate) fn start_with(
        sandbox: &Sandbox,
        user_of: impl Fn(&str) -> Option<Value> + Send + 'static,
        on_write: impl Fn(&Value) + Send + 'static,
    ) -> Self {
        let auditor = webhook(move |events| {
            list(&events["items"]).iter().for_each(&on_write);
            events
        });
        sandbox.write("auditor.json", auditor);
        sandbox.write("audit.yaml", AUDIT_POLICY);
        let flags = "--authorization-mode=RBAC --audit-policy-file=audit.yaml \
            --audit-webhook-config-file=auditor.json --audit-webhook-mode=blocking";
        Self::with_flags(sandbox, user_of, flags)
    }

    fn with_flags(
        sandbox: &Sandbox,
        user_of: impl Fn(&str) -> Option<Value> + Send + 'static,
        more_flags: &str,
    ) -> Self {
        let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        sandbox.write("key.pem", serving.signing_key.serialize_pem());
        sandbox.write("public.pem", serving.signing_key.public_key_pem());
        sandbox.write("certificate.pem", serving.cert.pem());
        let authenticator = webhook(move |mut review| {
            let user = user_of(&text(&review["spec"]["token"]));
            review["status"] = json!({"authenticated": user.is_some(), "user": user});
            review
        });
        sandbox.write("authenticator.json", authenticator);
        sandbox.write("tokens.csv", "own,tester,1,system:masters");
        let kubeconfig = json!({
            "clusters": [{"name": "a", "cluster": {"server": ENDPOINT, "certificate-authority": "certificate.pem"}}],
            "users": [{"name": "a", "user": {"token": "own"}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        });
        sandbox.write("kubeconfig", kubeconfig.to_string());
        sandbox.write("controllers.json", kubeconfig.to_string());
        let flags = "--etcd-servers=http://127.0.0.1:2379 --advertise-address=192.0.2.1 \
            --endpoint-reconciler-type=none --tls-cert-file=certificate.pem --tls-private-key-file=key.pem \
            --service-account-issuer=a --service-account-key-file=public.pem --service-account-signing-key-file=key.pem \
            --token-auth-file=tokens.csv --authentication-token-webhook-cache-ttl=0 \
            --authentication-token-webhook-config-file=authenticator.json";
        let start = |folder, program, flags: &str| {
            Running::start(
                sandbox.command(Sandbox::tool(folder, program)).line(flags).stderr(Stdio::null()),
            )
        };
        let etcd = start(
            "etcd",
            "etcd",
            "--listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379",
        );
        let api = start("kubernetes-1.34", "kube-apiserver", &format!("{flags} {more_flags}"));
        eventually("the API server is ready", || {
            sandbox.kubectl("get --raw /readyz").code == Some(0)
        });
        let controllers =
            sandbox.run_controllers("namespace-controller,clusterrole-aggregation-controller");
        Self { _processes: [controllers, api, etcd], certificate: serving.cert.pem() }
    }

    pub(crate) fn kubernetes(&self) -> Kubernetes {
        Kubernetes { endpoint: ENDPOINT.to_owned(), ca_pem: self.certificate.clone() }
    }
}

impl Sandbox {
    /// Runs these controllers of kube-controller-manager against the [`ControlPlane`].
    pub(crate) fn run_controllers(&self, names: &str) -> Running {
        let flags = "--kubeconfig=controllers.json --leader-elect=false --secure-port=0";
        let mut manager = self.command(Self::tool("kubernetes-1.34", "kube-controller-manager"));
        Running::start(manager.line(flags).args(["--controllers", names]).stderr(Stdio::null()))
    }

    /// Creates a Ready Node that has the cloud's pool `label`.
    pub(crate) fn join(&self, name: &str, label: &str, value: &str) {
        let metadata = json!({"name": name, "labels": {label: value}});
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        let node =
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status});
        self.write("node.json", node.to_string());
        self.kubectl("create -f node.json").ok();
    }
}

/// The file must have the Secret `shop/db` and a pool `web` of two nodes, whose pool label is
/// `label`.
pub(crate) fn assert_apply_creates_objects_and_waits_for_nodes(
    project: &CloudProject<impl Fake>,
    sandbox: &Sandbox,
    label: &str,
) {
    project.apply();
    sandbox.write("kubeconfig", project.keelyard("kubeconfig").ok());

    let mut apply = project
        .keelyard_command("apply --yes")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(apply.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line == "waiting for web: 0 of 2 nodes have joined"));
    assert_eq!(sandbox.get("-n shop secret db", "{.data.user}"), "c2hvcA==");
    for name in ["a", "b"] {
        sandbox.join(name, label, "web-1");
    }
    let rest: Vec<_> = said.collect();
    assert!(apply.wait().unwrap().success(), "{rest:?}");
    project.keelyard("plan --exit-code").exits(0, "No changes.");
    project.keelyard("status").exits(0, "dev is healthy");
}
