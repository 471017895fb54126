//! Keeps the API server's way to the webhook open.

use crdsmith_cluster::{Installed, upkeep};
use crdsmith_core::model::Crd;

use super::check::hand_over;
use super::conversion::{address_in, client_config};
use super::keeper::Keeper;
use super::kind::Kind;
use super::order::applier;
use super::{Error, Problem, Result};

impl Keeper {
    /// Converts by the installed CRD, and has that CRD lead here and trust the certificate.
    pub fn convert_for(
        &self,
        kind: &Kind,
        installed: &mut Installed,
        is_starting: bool,
    ) -> Result<()> {
        let live = &installed.crd;
        let Some(config) = client_config(live) else { return Ok(()) };
        let links = upkeep::links(live, &self.links(kind, live)?, &[]);
        if links.is_empty() {
            return Ok(());
        }
        self.conversion.serve(&self.client, live, &links)?;
        if self.conversion.bundle(live).is_some_and(|own| Some(own) != config.ca_bundle) {
            self.conversion.renew(&self.client)?;
        }
        if self.conversion.take_has_renewed() {
            self.reporter.did(
                &self.client,
                installed,
                "CertificateIssued",
                "issued the webhook's certificate",
            );
        }
        let bundle = self.conversion.bundle(live).or_else(|| config.ca_bundle.clone());
        let (address, own) = (address_in(config), self.conversion.address());
        let mut wanted = Crd { spec: live.spec.clone(), ..Crd::default() };
        if address == own {
            if bundle == config.ca_bundle {
                return Ok(());
            }
            let webhook = wanted.spec.conversion.iter_mut().flat_map(|it| &mut it.webhook);
            webhook
                .flat_map(|it| &mut it.client_config)
                .for_each(|it| it.ca_bundle.clone_from(&bundle));
        } else {
            let is_taken_over =
                !is_starting && config.ca_bundle.is_some() && bundle != config.ca_bundle;
            let fix = match applier(installed) {
                Some(tool) => Some(format!(
                    "let {tool} apply it with that address. {}",
                    hand_over(installed, tool)
                )),
                None => is_taken_over.then(|| "run only one installation of the operator".into()),
            };
            if let Some(fix) = fix {
                let message =
                    format!("its conversion webhook is at {address}, and the operator at {own}");
                let problems = vec![Problem::of_crd(kind.name(), message)];
                return Err(Error::CrdMismatch { crd: kind.name().to_owned(), problems, fix });
            }
            wanted.spec.conversion = Some(self.conversion.stanza(bundle));
        }
        if !self.may("update", kind)? {
            let name = kind.name();
            return Err(Error::Forbidden(format!(
                "cannot put the webhook's address and certificate into {name}"
            )));
        }
        Ok(installed.replace(&self.client, &wanted)?)
    }
}
