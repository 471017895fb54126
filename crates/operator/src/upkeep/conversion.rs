//! Runs the conversion webhook for the CRDs that need it, and says how the API server reaches it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use crdsmith_cluster::Client;
use crdsmith_core::conversion::Converter;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::{self, Crd, ServiceReference, WebhookClientConfig};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::certificate::Certificates;
use super::report::log_webhook_event;
use super::settings::Settings;
use super::{Error, Result, lock};
use crate::webhook::{self, Identity, Options, Webhook};

const SERVICE_PORT: i32 = 443;
/// cert-manager keeps the `caBundle` of a CRD that has an annotation which starts so.
const INJECTED: &str = "cert-manager.io/inject-";

pub struct Conversion {
    settings: Settings,
    runtime: Handle,
    stop: watch::Receiver<bool>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    kinds: BTreeMap<String, (Crd, Vec<Migration>)>,
    webhook: Option<Webhook>,
    serving: Option<JoinHandle<()>>,
    certificates: Certificates,
    /// Whether this replica has renewed the Secret, and has yet to say so.
    has_renewed: bool,
}

impl Conversion {
    pub fn new(settings: Settings, runtime: Handle, stop: watch::Receiver<bool>) -> Self {
        Self { settings, runtime, stop, state: Mutex::default() }
    }

    /// Converts this kind by these schemas from now on. The first call opens the port.
    pub fn serve(&self, client: &Client, crd: &Crd, links: &[Migration]) -> Result<()> {
        let mut state = lock(&self.state);
        let mut kinds = state.kinds.clone();
        kinds.insert(crd.name().to_owned(), (crd.clone(), links.to_vec()));
        let crds = kinds.values().map(|(crd, _)| crd.clone()).collect();
        let links = kinds.values().flat_map(|(_, links)| links.clone()).collect();
        let converter = Converter::of(links, crds).map_err(webhook::Error::Converter)?;
        // A converter that the running server refuses would end conversion for every kind.
        converter.check().map_err(webhook::Error::Converter)?;
        match &state.webhook {
            Some(webhook) => webhook.set_converter(converter)?,
            None => self.start(client, &mut state, converter)?,
        }
        state.kinds = kinds;
        Ok(())
    }

    pub fn serves(&self, crd: &str) -> bool {
        lock(&self.state).kinds.contains_key(crd)
    }

    fn start(&self, client: &Client, state: &mut State, converter: Converter) -> Result<()> {
        let identity = match &self.settings.certificate_files {
            Some(files) => Identity::from_files(files.join("tls.crt"), files.join("tls.key"))?,
            None => {
                self.load_secret(client, state)?;
                state.certificates.identity()?
            }
        };
        let options = Options { on_event: Arc::new(log_webhook_event), ..Options::default() };
        let webhook = Webhook::new(converter, identity, options)?;
        let (addresses, _inside) = (self.settings.listen.as_slice(), self.runtime.enter());
        let listener = std::net::TcpListener::bind(addresses).and_then(|listener| {
            listener.set_nonblocking(true)?;
            tracing::info!("converting at {}", listener.local_addr()?);
            tokio::net::TcpListener::from_std(listener)
        });
        let action = format!("listen on port {}", addresses[0].port());
        let listener = listener.map_err(|cause| Error::System { action, cause })?;
        let (server, mut stop) = (webhook.clone(), self.stop.clone());
        let stopped = async move { drop(stop.wait_for(|stop| *stop).await) };
        state.serving =
            Some(self.runtime.spawn(async move { server.serve(listener, stopped).await }));
        state.webhook = Some(webhook);
        Ok(())
    }

    /// Takes up another replica's certificate, or rotates it.
    pub fn renew(&self, client: &Client) -> Result<()> {
        let mut state = lock(&self.state);
        if state.webhook.is_none() || self.settings.certificate_files.is_some() {
            return Ok(());
        }
        self.load_secret(client, &mut state)
    }

    fn load_secret(&self, client: &Client, state: &mut State) -> Result<()> {
        let (certificates, is_renewed) = Certificates::load(client, &self.settings, &self.host()?)?;
        if let Some(webhook) = &state.webhook {
            webhook.set_identity(certificates.identity()?);
        }
        state.certificates = certificates;
        state.has_renewed |= is_renewed;
        Ok(())
    }

    pub fn take_has_renewed(&self) -> bool {
        std::mem::take(&mut lock(&self.state).has_renewed)
    }

    /// The task that ends once the last request is answered.
    pub fn take_server(&self) -> Option<JoinHandle<()>> {
        lock(&self.state).serving.take()
    }

    /// The `caBundle` for a CRD. Nothing if that is for others to set.
    pub fn bundle(&self, crd: &Crd) -> Option<String> {
        let pem = match &self.settings.certificate_files {
            Some(_) if crd.metadata.annotations.keys().any(|key| key.starts_with(INJECTED)) => None,
            Some(files) => std::fs::read_to_string(files.join("ca.crt")).ok(),
            None => Some(lock(&self.state).certificates.bundle.clone()),
        };
        pem.filter(|pem| !pem.is_empty()).map(|pem| BASE64_STANDARD.encode(pem))
    }

    /// The `spec.conversion` that leads here.
    pub fn stanza(&self, ca_bundle: Option<String>) -> model::Conversion {
        let service = ServiceReference {
            namespace: self.settings.namespace.clone(),
            name: self.settings.service(),
            path: Some("/convert".into()),
            port: Some(SERVICE_PORT),
            ..Default::default()
        };
        let url = self.settings.url.clone();
        let service = url.is_none().then_some(service);
        let webhook = model::ConversionWebhook {
            client_config: Some(WebhookClientConfig {
                url,
                service,
                ca_bundle,
                ..Default::default()
            }),
            conversion_review_versions: vec!["v1".into()],
            ..Default::default()
        };
        model::Conversion {
            strategy: "Webhook".into(),
            webhook: Some(webhook),
            ..Default::default()
        }
    }

    pub fn address(&self) -> String {
        let in_cluster =
            || service_address(&self.settings.service(), &self.settings.namespace, None);
        self.settings.url.clone().unwrap_or_else(in_cluster)
    }

    /// Whether the CRD means this operator, if perhaps in another namespace.
    pub fn is_named_by(&self, crd: &Crd) -> bool {
        client_config(crd).is_some_and(|config| match &config.service {
            Some(service) => service.name == self.settings.service(),
            None => config.url == self.settings.url,
        })
    }

    fn host(&self) -> Result<String> {
        let address = self.address();
        let uri = address.parse::<http::Uri>().ok();
        let host = uri.as_ref().and_then(http::Uri::host);
        let host = host.ok_or_else(|| Error::Input(format!("`{address}` is no URL")))?;
        Ok(host.trim_matches(['[', ']']).to_owned())
    }
}

pub fn client_config(crd: &Crd) -> Option<&WebhookClientConfig> {
    crd.spec.conversion.as_ref()?.webhook.as_ref()?.client_config.as_ref()
}

/// Where the API server sends reviews. A Service's path is left out, as the webhook takes any.
pub fn address_in(config: &WebhookClientConfig) -> String {
    match &config.service {
        Some(service) => service_address(&service.name, &service.namespace, service.port),
        None => config.url.clone().unwrap_or_default(),
    }
}

fn service_address(name: &str, namespace: &str, port: Option<i32>) -> String {
    format!("https://{name}.{namespace}.svc:{}", port.unwrap_or(SERVICE_PORT))
}
