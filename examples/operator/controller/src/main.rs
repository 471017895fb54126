//! The operator's start-up.

use std::net::SocketAddr;

use anyhow::Context;

/// `crdsmith generate` writes these. They name their open migrations.
const CRDS: [&str; 2] = [
    include_str!("../../chart/crds/core.k8sgpt.ai_k8sgpts.yaml"),
    include_str!("../../chart/crds/operator.openstack.org_openstacks.yaml"),
];

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt::init();
    let client = kube::Client::try_default().await?;

    // Helm never upgrades crds/, so the operator does. It also converts, and migrates storage.
    let mut operator = crdsmith_operator::operator!(client, "example").crds(CRDS);
    if let Ok(address) = std::env::var("WEBHOOK_ADDRESS") {
        let address: SocketAddr = address.parse().context("WEBHOOK_ADDRESS is not IP:PORT")?;
        operator = operator.listen(address);
    }
    let upkeep = operator.start().await?;

    // Through this client, tolerations at the old path read as if they were at the new one.
    let client = crdsmith_core::migrating_client!(client, CRDS)?;
    tracing::info!("reconciling");
    example_controller::run(client, "v1beta1").await;
    upkeep.stop().await;
    Ok(())
}
