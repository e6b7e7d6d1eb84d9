//! Sends requests through Google's clients. It logs each attempt, and retries while Google throttles.
//!
//! Google's clients have no hook around HTTP. So [`Client`] keeps each of them private, and lends it only
//! to a closure that sends one request.

use std::rc::Rc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::{FutureExt, LocalBoxFuture};
use google_cloud_auth::credentials::Credentials;
use google_cloud_gax::client_builder;
use google_cloud_gax::error::Error;
// The module is hidden from the docs, but the public `Paginator` has the same trait as its bound.
use google_cloud_gax::paginator::internal::PageableResponse;
use keelyard_requests::{Endpoint, Request, root_cause};
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};

use crate::credentials::{self, LazyCredentials};
use crate::endpoint;
use crate::errors::{CallError, CallResult, Cause};
use crate::method::Method;

/// Throttling that ends sooner than this is not worth a message.
const QUIET_RETRIES: Duration = Duration::from_secs(2);

/// Google's clients do not return the status of a successful response.
const SUCCESS: u16 = 200;

/// Builds one of Google's clients, which must not retry by itself.
pub(crate) type Build<C> =
    Box<dyn Fn(Credentials) -> LocalBoxFuture<'static, client_builder::Result<C>>>;

/// One of Google's clients. Each reads the machine's CA certificates anew, so it is built at its first use.
pub(crate) struct Client<C> {
    service: &'static str,
    credentials: Rc<LazyCredentials>,
    build: Build<C>,
    built: OnceCell<C>,
}

impl<C> Client<C> {
    pub(crate) fn new(
        service: &'static str,
        credentials: Rc<LazyCredentials>,
        build: Build<C>,
    ) -> Self {
        Self { service, credentials, build, built: OnceCell::new() }
    }

    /// Calls the method `action`. `send` runs once for each attempt, and `resource` is only for the log.
    pub(crate) async fn call<T, F: Future<Output = Result<T, Error>>>(
        &self,
        action: &'static str,
        resource: &str,
        send: impl Fn(&C) -> F,
    ) -> CallResult<T> {
        let method = Method { service: self.service, action };
        // Boxing keeps the callers' futures small, and the loop is not compiled again for each of them.
        let send = |client: &C| send(client).boxed_local();
        let outcome = self.retry_while_throttled(method, resource, &send).boxed_local().await;
        outcome.map_err(|cause| CallError { method, cause })
    }

    /// Returns the items of every page. `send` is given the page token.
    pub(crate) async fn list<P: PageableResponse, F: Future<Output = Result<P, Error>>>(
        &self,
        action: &'static str,
        resource: &str,
        send: impl Fn(&C, &str) -> F,
    ) -> CallResult<Vec<P::PageItem>> {
        let (mut items, mut token) = (Vec::new(), String::new());
        loop {
            let page = self.call(action, resource, |client| send(client, &token)).await?;
            token = page.next_page_token();
            items.extend(page.items());
            if token.is_empty() {
                return Ok(items);
            }
        }
    }

    /// A throttled request had no effect, and retrying it here spares a read of many calls from starting
    /// over. Any other failed request may have had an effect, so the engine reads again before it retries.
    async fn retry_while_throttled<'a, T>(
        &self,
        method: Method,
        resource: &str,
        send: &dyn Fn(&C) -> LocalBoxFuture<'a, Result<T, Error>>,
    ) -> Result<T, Cause> {
        let (start, endpoint) = (Instant::now(), Endpoint::of(&endpoint::url(self.service)));
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(125));
        let mut pauses = backoff.with_jitter().with_max_times(5).build();
        loop {
            let client = self.ready().await.map_err(Cause::Unsent)?;
            let request = Request::new(endpoint.clone(), method.service, method.action);
            let outcome = attempt(request.resource(resource), send(client)).await;
            let is_throttled = outcome.as_ref().is_err_and(Cause::is_throttled);
            let Some(pause) = pauses.next().filter(|_| is_throttled) else { return outcome };
            if start.elapsed() + pause > QUIET_RETRIES {
                tracing::warn!("retrying: {endpoint} is throttling requests");
            }
            sleep(pause).await;
        }
    }

    async fn ready(&self) -> anyhow::Result<&C> {
        let credentials = self.credentials.ready().await?;
        // A client that is being built asks the source of the credentials for its universe domain.
        let build = || credentials::warn_if_slow((self.build)(credentials.clone()));
        Ok(self.built.get_or_try_init(build).await?)
    }
}

async fn attempt<T>(
    request: Request,
    response: LocalBoxFuture<'_, Result<T, Error>>,
) -> Result<T, Cause> {
    let outcome = request.send(response).await.map_err(Cause::NoAnswer)?;
    outcome.inspect(|_| request.answered(SUCCESS, None)).map_err(|error| {
        if let Some(status) = error.http_status_code() {
            request.answered(status, None);
            Cause::Response(error)
        } else if error.is_deserialization() {
            request.answered(SUCCESS, None);
            Cause::Client(error)
        } else if error.is_connect() || error.is_transport() || error.is_timeout() {
            Cause::NoAnswer(request.failed(&error))
        } else if error.is_authentication() {
            Cause::Unsent(credentials::unavailable(root_cause(&error)))
        } else {
            Cause::Client(error)
        }
    })
}
