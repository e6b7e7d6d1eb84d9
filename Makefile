TARGET := $(or $(CARGO_TARGET_DIR),target)
INSTALL := scripts/setup/install-packages.sh
CONDA := scripts/setup/conda-run.sh $(TARGET)/conda
# This is the build that `cargo install` does, so the two share their work.
RELEASE := cargo build --locked --release --package keelyard
# The demo needs no cloud, and leaving out the SDKs saves most of a cold build.
WITHOUT_CLOUDS := --locked --package keelyard --no-default-features
NEXTEST := cargo nextest run --locked --workspace
CHART := $(abspath crates/keelyard/tests/cli/ignition/chart)

# The cluster tests create namespaces, so the test programs run as root. The build does not.
ifneq ($(shell id -u),0)
SUDO := sudo
AS_ROOT := --config "target.'cfg(unix)'.runner = ['sudo', '--preserve-env']"
endif

.PHONY: demo test test-fast test-eks test-gke dist lint vet docs facts bench bench-clouds bench-objects packages nextest

## Applies examples/local.yaml, and runs a pod in it.
demo: packages
	cargo build $(WITHOUT_CLOUDS)
	scripts/demo.sh $(TARGET)/debug/keelyard $(TARGET)/demo

## Runs the tests that need no root and no cluster, or those of them that match ONLY.
test-fast: nextest
	$(NEXTEST) --profile fast $(ONLY)

## Runs every test, or those that match ONLY.
test: packages nextest
	$(INSTALL) curl:curl jq:jq ps:procps sudo:sudo age:age debootstrap:debootstrap \
	    ignition-validate:ignition systemd-nspawn:systemd-container
	$(NEXTEST) --no-run
	@# The tests have no network access, so the tools of each Kubernetes version that they use are fetched first.
	for minor in 1.31 1.32 1.33 1.34 1.34.3; do \
	    echo "{name: tools, kubernetes: $$minor, local: {}, pools: {a: {}}}" | \
	    KEELYARD_CACHE_DIR=$(TARGET)/tool-cache $(TARGET)/debug/keelyard fetch-tools /dev/stdin || exit; \
	done
	echo "{name: tools, kubernetes: 1.34, ignition: {endpoint: 'https://a', flannel: {chart: '$(CHART)'}}}" | \
	KEELYARD_CACHE_DIR=$(TARGET)/tool-cache $(TARGET)/debug/keelyard fetch-tools /dev/stdin
	$(SUDO) scripts/test/machine-parts.sh $(TARGET)/machine-parts $(TARGET)/tool-cache
	@# Many tests mostly wait, so one more runs than there are cores.
	$(NEXTEST) $(AS_ROOT) --test-threads $$(($$(nproc) + 1)) $(ONLY)

## Creates, changes and destroys a cluster in your own cloud account, after stating the cost.
test-eks test-gke:
	$(INSTALL) cc:build-essential jq:jq
	$(RELEASE)
	scripts/test/real-cloud.sh $(TARGET)/release/keelyard $(@:test-%=%) $(TARGET)/trials

## Builds a tarball, and on Debian or Ubuntu a .deb, in target/dist.
dist:
	$(INSTALL) cc:build-essential jq:jq
	$(RELEASE)
	scripts/release/dist.sh $(TARGET)/release/keelyard $(TARGET)/dist

lint:
	$(INSTALL) cc:build-essential shellcheck:shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy $(WITHOUT_CLOUDS) -- --deny warnings
	rustfmt --check --edition 2024 crates/local/pause/main.rs
	clippy-driver crates/local/pause/main.rs --edition 2024 -C panic=abort --emit metadata \
	    --out-dir $(TARGET)/pause-lint --deny warnings --warn clippy::pedantic
	shellcheck .ci/run scripts/*.sh scripts/*/*.sh crates/ignition/boot/*.sh crates/keelyard/tests/cli/ignition/*.sh

## Checks the dependencies' licences, that there is one TLS stack, and the workflows.
vet:
	$(CONDA) cargo-deny --locked check bans licenses sources
	$(CONDA) actionlint .github/workflows/*.yaml examples/team/.github/workflows/*.yaml

## Rewrites docs/settings.md and docs/rules.md from the code.
docs:
	KEELYARD_WRITE_DOCS=1 $(NEXTEST) the_reference_pages

## Refreshes the tables of docs/facts.md. It needs the internet, and `aws` and `gcloud` signed in.
facts:
	$(INSTALL) curl:curl git:git jq:jq
	for table in components flag-values config-fields ec2 gce google calendar agones eks bottlerocket prices-aws prices-gcp; do \
	    scripts/facts/$$table.sh || exit; \
	done

## Measures the figures of docs/performance.md. It needs root.
bench: packages
	$(INSTALL) curl:curl hyperfine:hyperfine jq:jq /usr/bin/time:time
	$(RELEASE)
	KEELYARD_CACHE_DIR=$(abspath $(TARGET))/tool-cache scripts/bench/local.sh $(abspath $(TARGET))/release/keelyard
	scripts/bench/check.sh $(TARGET)/release/keelyard
	scripts/bench/render.sh $(TARGET)/release/keelyard
	$(MAKE) bench-clouds bench-objects

## Measures keelyard beside kubectl, with many manifests. It needs root, and kubectl takes an hour.
bench-objects: packages
	$(INSTALL) jq:jq /usr/bin/time:time
	$(RELEASE)
	cargo build --locked --release --package keelyard-fakes
	@echo '| Command | Objects | Round trip | Wall time | Requests | Peak MiB |'; echo '|---|---|---|---|---|---|'
	@for objects in 500 5000; do for round_trip in 0 200; do for tool in keelyard kubectl; do \
	    KEELYARD_CACHE_DIR=$(abspath $(TARGET))/tool-cache \
	    scripts/bench/objects.sh $(TARGET)/release $$tool $$objects $$round_trip || exit; \
	done; done; done

## Measures keelyard beside OpenTofu, against the fake clouds. It needs micromamba.
bench-clouds:
	$(INSTALL) cc:build-essential update-ca-certificates:ca-certificates jq:jq /usr/bin/time:time
	$(RELEASE)
	cargo build --locked --release --package keelyard-fakes
	scripts/bench/clouds.sh $(TARGET)/release $(TARGET)/tofu

packages:
	$(INSTALL) cc:build-essential update-ca-certificates:ca-certificates containerd:containerd \
	    nft:nftables iptables:iptables ip:iproute2 busybox:busybox-static

nextest:
	$(INSTALL) cc:build-essential
	cargo nextest --version >/dev/null 2>&1 || cargo install --locked cargo-nextest
