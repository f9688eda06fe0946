const MAX_STEPS = 10;

/** Walks the login pages as a browser would, and returns the client's redirect URL without visiting it. */
export async function logIn(authorizationUrl: string | URL, username: string): Promise<URL> {
  const cookies = new Map<string, string>();
  let url = new URL(authorizationUrl);
  const { origin } = url;
  let form: URLSearchParams | undefined;
  for (let step = 0; step < MAX_STEPS; step++) {
    const response = await fetch(url, {
      ...(form && { method: 'POST', body: form }),
      headers: { accept: 'text/html', cookie: [...cookies.values()].join('; ') },
      redirect: 'manual',
    });
    for (const cookie of response.headers.getSetCookie()) {
      const [pair = ''] = cookie.split(';');
      cookies.set(pair.slice(0, pair.indexOf('=')), pair);
    }
    const html = await response.text();
    const location = response.headers.get('location');
    if (location) {
      url = new URL(location, url);
      form = undefined;
      if (url.origin !== origin) return url;
    } else if (html.includes(`name="username" value="${username}"`)) {
      form = new URLSearchParams({ username });
    } else {
      throw new Error(
        `Cannot log in as ${username} (status ${response.status}): ${html.split('</style>').at(-1)}`,
      );
    }
  }
  throw new Error(`The login did not end within ${MAX_STEPS} steps.`);
}
