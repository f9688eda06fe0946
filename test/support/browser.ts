const MAX_STEPS = 20;

const unescaped = (text: string) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));

export type Page = { url: URL; status: number; headers: Headers; html: string };

/** A person's browser without a screen. It keeps cookies, follows redirects, and signs in wherever it is asked to. */
export function newBrowser(username: string, trusted: string[]) {
  /** By host, as in a real browser: ports share cookies. */
  const cookies = new Map<string, string>();
  /** Every address, cookie and page that it has seen. */
  const seen: string[] = [];
  const origins = trusted.map((url) => new URL(url).origin);

  async function request(address: string | URL, form?: Record<string, string>, headers = {}): Promise<Page> {
    const url = new URL(address);
    const response = await fetch(url, {
      ...(form && { method: 'POST', body: new URLSearchParams(form) }),
      headers: { accept: 'text/html', cookie: [...cookies.values()].join('; '), ...headers },
      redirect: 'manual',
    });
    for (const cookie of response.headers.getSetCookie()) {
      const [pair = ''] = cookie.split(';');
      const name = pair.slice(0, pair.indexOf('='));
      if (pair.endsWith('=')) cookies.delete(name);
      else cookies.set(name, pair);
    }
    const html = await response.text();
    seen.push(url.href, JSON.stringify([...response.headers]), html);
    return { url, status: response.status, headers: response.headers, html };
  }

  /** Goes on until a page needs a decision. It stops before an address that `until` matches, or that is foreign. */
  async function follow(first: Page, until?: RegExp): Promise<Page> {
    let page = first;
    for (let step = 0; step < MAX_STEPS; step++) {
      const location = page.headers.get('location');
      const url = location ? new URL(location, page.url) : undefined;
      if (url && (!origins.includes(url.origin) || until?.test(url.pathname))) return { ...page, url };
      if (url) page = await request(url);
      else if (page.html.includes(`name="username" value="${username}"`))
        page = await request(page.url, { username });
      else return page;
    }
    throw new Error(`The login did not end within ${MAX_STEPS} steps.`);
  }

  return {
    cookies,
    seen,
    request,
    follow,
    open: async (url: string | URL, until?: RegExp) => follow(await request(url), until),
    /** Posts one of the page's forms, with its CSRF token. */
    submit: async (page: Page, action: string | URL, fields: Record<string, string> = {}, until?: RegExp) =>
      follow(await request(action, { csrf: csrfOf(page), ...fields }), until),
  };
}

export type Browser = ReturnType<typeof newBrowser>;

export function csrfOf({ html }: Page) {
  const [, csrf] = /name="csrf" value="([^"]+)"/.exec(html) ?? [];
  if (!csrf) throw new Error(`The page has no form: ${textOf({ html })}`);
  return csrf;
}

/** What a person would read. */
export function textOf({ html }: Pick<Page, 'html'>) {
  const body = html.split('</style>').at(-1)!;
  return unescaped(
    body
      .replace(/<[^>]*>/g, '')
      .replace(/\s+/g, ' ')
      .trim(),
  );
}
