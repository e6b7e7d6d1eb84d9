//! How images reach the nodes: from archives, from registry mirrors and through a proxy.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use super::web_server;
use crate::support::sandbox::{BUSYBOX, Sandbox};
use crate::support::{CommandOutput, HEAD, Run, eventually};

#[test]
fn an_archive_is_stored_before_the_first_apply_however_it_is_packed() {
    let sandbox = Sandbox::new(HEAD);
    let before = sandbox.footprint();
    sandbox.pack_busybox(BUSYBOX);
    sandbox.shell("gzip -k busybox.tar; head -c 50000 busybox.tar.gz >cut.gz; head -c 50000 busybox.tar >cut.tar");
    for bad in ["keelyard.yaml", "cut.gz", "cut.tar", "/dev/zero", "/dev/null", "-"] {
        sandbox
            .keelyard(&format!("load-image keelyard.yaml {bad}"))
            .exits(1, "is not an image archive");
    }
    assert_eq!(sandbox.footprint(), before);

    let archive = fs_err::read(sandbox.path("busybox.tar")).unwrap();
    for format in
        [niffler::Format::No, niffler::Format::Gzip, niffler::Format::Zstd, niffler::Format::Lzma]
    {
        let mut packed =
            niffler::to_path(sandbox.path("packed"), format, niffler::Level::One).unwrap();
        packed.write_all(&archive).unwrap();
        drop(packed);
        sandbox.keelyard("load-image packed").exits(0, "Stored keelyard.invalid/busybox:1.");
        let packed = std::fs::File::open(sandbox.path("packed")).unwrap();
        sandbox.keelyard_command("load-image -").stdin(packed).run().exits(0, BUSYBOX);
        sandbox.shell("cmp busybox.tar state/local/dev/images/*.tar");
    }
    sandbox.keelyard("destroy --yes").exits(0, "images dev");
    assert_eq!(sandbox.footprint(), before);
}

/// A registry on loopback that serves busybox as the image `app:1`.
struct Registry(Child);

impl Registry {
    fn start(sandbox: &Sandbox) -> Self {
        sandbox.pack_busybox(BUSYBOX);
        // busybox chooses a content type by a file's extension, which a manifest's URL lacks.
        sandbox.shell(
            r#"mkdir -p oci site/v2/app/blobs site/v2/app/manifests; tar -xf busybox.tar -C oci
               for blob in oci/blobs/sha256/*; do cp "$blob" "site/v2/app/blobs/sha256:${blob##*/}"; done
               manifest=$(jq -r '.manifests[0].digest' oci/index.json)
               for name in 1.0 "$manifest"; do cp "site/v2/app/blobs/$manifest" "site/v2/app/manifests/$name"; done
               echo .0:application/vnd.oci.image.manifest.v1+json >httpd.conf"#,
        );
        let mut server = sandbox.command("busybox");
        server.line("httpd -f -p 127.0.0.1:5000 -h site -c").arg(sandbox.path("httpd.conf"));
        Self(server.spawn().unwrap())
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn nodes_pull_through_a_mirror_and_a_proxy_on_this_machine() {
    let mirrors =
        "local: {egress: false, registryMirrors: {registry.invalid: 'http://localhost:5000'}}";
    let file = HEAD.replace("local: {}", mirrors) + "pools: {work: {}}\nmanifests: web.yaml";
    let sandbox = Sandbox::new(&file);
    let _registry = Registry::start(&sandbox);
    sandbox.write(
        "web.yaml",
        web_server("web", "default", "work").replace(BUSYBOX, "registry.invalid/app:1.0"),
    );
    sandbox.apply();
    sandbox.assert_reaches("web", "web", "web");
    let host = sandbox.get("endpointslice kubernetes", "{.endpoints[0].addresses[0]}");
    sandbox.assert_cannot_reach("web", &format!("{host}:5000/v2/app/manifests/1.0"));

    let proxy = TcpListener::bind("127.0.0.1:3128").unwrap();
    proxy.set_nonblocking(true).unwrap();
    sandbox.write("keelyard.yaml", file.replace(mirrors, "local: {}"));
    let behind_proxy = |line| {
        sandbox.keelyard_command(line).env("https_proxy", "http://me:hunter2@localhost:3128").run()
    };
    let printed = behind_proxy("apply --yes -vv").exits(0, "environment.HTTPS_PROXY");
    assert!(!printed.contains("hunter2"), "{printed}");
    behind_proxy("plan --exit-code").exits(0, "No changes.");
    sandbox.kubectl("run proxied --image=registry.invalid/app:2").ok();
    let mut request = Vec::new();
    eventually("the proxy gets a request", || {
        let Ok((stream, _)) = proxy.accept() else { return false };
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        request = lines.take_while(|it| !it.is_empty()).collect();
        true
    });
    assert_eq!(request[0], "CONNECT registry.invalid:443 HTTP/1.1");
    assert!(request.contains(&"Proxy-Authorization: Basic bWU6aHVudGVyMg==".to_owned()));
    assert_eq!(sandbox.get("pod web", "{.status.containerStatuses[0].restartCount}"), "0");

    // An apply that waits for an image holds the cluster's lock.
    sandbox.copy_chart("ledger");
    sandbox.edit("keelyard.yaml", "manifests:", "charts: {ledger: {chart: ledger}}\nmanifests:");
    let mut apply = sandbox.keelyard_command("apply --yes");
    let apply = apply.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the pod is scheduled", || {
        sandbox.kubectl("get pod ledger-0 --output wide").stdout.contains("work-1-0")
    });
    sandbox.keelyard("load-image busybox.tar").exits(0, "onto 1 node");
    CommandOutput::from(apply.wait_with_output().unwrap()).exits(0, "dev is ready");
}
