/** What an MCP client keeps between the steps of a login. `saved.url` is where it would open the browser. */
export function oauthProvider(name = 'Test') {
  const saved = {};
  const redirectUrl = 'http://localhost:9/callback';
  const provider = {
    redirectUrl,
    clientMetadata: {
      client_name: name,
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (state) => void (saved.discovery = state),
    redirectToAuthorization: (url) => void (saved.url = url),
  };
  return { provider, saved };
}
