//! The names of resources in Google Cloud. Existing clusters are found by these names, so they must
//! never change.

use keelyard_spec::Cluster;
use keelyard_spec::gke::{Gke, Location};
use keelyard_spec::names::{SHORT, owner, shortened};

const MAX_NAME_LENGTH: usize = 63;
const MAX_ACCOUNT_ID_LENGTH: usize = 30;

#[derive(Clone)]
pub(crate) struct Names {
    pub(crate) cluster: String,
    pub(crate) project: String,
    pub(crate) location: String,
    pub(crate) region: String,
    /// The value of the owner label, which is a hash of the project, the location and the cluster's
    /// name.
    pub(crate) owner: String,
    /// The project that holds the network and its firewall rules. It differs from `project` in a Shared
    /// VPC.
    pub(crate) host_project: String,
    /// The names of the network and the subnet in `gke.vpc`.
    existing_vpc: Option<(String, String)>,
}

impl Names {
    pub(crate) fn of(file: &Cluster, gke: &Gke) -> Self {
        let names = Self::of_live(gke.project.as_str(), gke.location.as_str(), file.name.as_str());
        let Some(vpc) = gke.vpc.as_deref() else { return names };
        let host = vpc.projects().next().map_or(&gke.project, |it| it.value);
        names.in_network(host.as_str(), vpc.network.name.as_str(), vpc.subnetwork.name.as_str())
    }

    /// The names of the same cluster in an existing network.
    pub(crate) fn in_network(self, host_project: &str, network: &str, subnet: &str) -> Self {
        let existing_vpc = Some((network.to_owned(), subnet.to_owned()));
        Self { host_project: host_project.to_owned(), existing_vpc, ..self }
    }

    /// The names of a cluster that has its own network.
    pub(crate) fn of_live(project: &str, location: &str, cluster: &str) -> Self {
        Self {
            owner: owner(&["gke", project, location, cluster]),
            cluster: cluster.to_owned(),
            project: project.to_owned(),
            location: location.to_owned(),
            region: Location::new(location)
                .map_or(location.to_owned(), |it| it.region().to_owned()),
            host_project: project.to_owned(),
            existing_vpc: None,
        }
    }

    pub(crate) fn has_shared_vpc(&self) -> bool {
        self.host_project != self.project
    }

    /// The name of the network, the subnet and the router that keelyard creates.
    pub(crate) fn base_name(&self) -> String {
        shortened(format!("{}-{}", self.cluster, self.location), MAX_NAME_LENGTH)
    }

    /// The name in Google Cloud of a firewall rule or a static IP address.
    pub(crate) fn qualified_name(&self, name: &str) -> String {
        shortened(format!("{}-{}-{name}", self.cluster, self.location), MAX_NAME_LENGTH)
    }

    /// A filter that narrows a Compute Engine list to the names that start with the cluster's name.
    pub(crate) fn list_filter(&self) -> String {
        format!("name eq {}-.*", self.cluster)
    }

    pub(crate) fn service_account_id(&self) -> String {
        shortened(self.base_name(), MAX_ACCOUNT_ID_LENGTH)
    }

    pub(crate) fn service_account_email(&self, account: &str) -> String {
        let project = self.project.rsplit(':').collect::<Vec<_>>().join(".");
        format!("{account}@{project}.iam.gserviceaccount.com")
    }

    /// The network tag of one pool's nodes, or of all nodes. It ends in part of the owner hash, because
    /// other clusters may share the network.
    pub(crate) fn network_tag(&self, pool: Option<&str>) -> String {
        let name = [&*self.cluster].into_iter().chain(pool).collect::<Vec<_>>().join("-");
        format!("{}-{}", shortened(name, MAX_NAME_LENGTH - SHORT - 1), &self.owner[..SHORT])
    }

    pub(crate) fn network_path(&self) -> String {
        let name =
            self.existing_vpc.as_ref().map_or(self.base_name(), |(network, _)| network.clone());
        format!("projects/{}/global/networks/{name}", self.host_project)
    }

    pub(crate) fn subnet_path(&self) -> String {
        let name =
            self.existing_vpc.as_ref().map_or(self.base_name(), |(_, subnet)| subnet.clone());
        format!("projects/{}/regions/{}/subnetworks/{name}", self.host_project, self.region)
    }

    pub(crate) fn project_path(&self) -> String {
        format!("projects/{}", self.project)
    }

    pub(crate) fn service_path(&self, api: &str) -> String {
        format!("{}/services/{api}", self.project_path())
    }

    pub(crate) fn location_path(&self) -> String {
        format!("projects/{}/locations/{}", self.project, self.location)
    }

    pub(crate) fn cluster_path(&self) -> String {
        format!("{}/clusters/{}", self.location_path(), self.cluster)
    }

    pub(crate) fn pool_path(&self, name: &str) -> String {
        format!("{}/nodePools/{name}", self.cluster_path())
    }
}

/// The part of a self link from `projects/` on, which is the same whichever API returned the link.
pub(crate) fn resource_path<'a>(link: impl Into<Option<&'a String>>) -> String {
    let link = link.into().map_or("", String::as_str);
    link[link.find("projects/").unwrap_or(0)..].to_owned()
}

/// The last segment of a self link or a resource path.
pub(crate) fn short_name<'a>(link: impl Into<Option<&'a String>>) -> &'a str {
    link.into().and_then(|link| link.rsplit('/').next()).unwrap_or_default()
}

/// The resource name of a service account in any project. With `-` for the project, a missing
/// account cannot be told from a denied request. See `GetServiceAccountRequest`.
/// <https://github.com/googleapis/googleapis/blob/master/google/iam/admin/v1/iam.proto>
pub(crate) fn account_path(email: &str) -> String {
    let domain = email.split_once('@').and_then(|(_, domain)| domain.split_once('.'));
    let owner = domain.filter(|(_, rest)| *rest == "iam.gserviceaccount.com");
    format!("projects/{}/serviceAccounts/{email}", owner.map_or("-", |it| it.0))
}
