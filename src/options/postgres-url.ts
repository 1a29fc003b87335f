/**
 * The URL as `pg` should get it. That driver verifies the certificate under the weaker modes too, but prints a warning about
 * it on standard error, where the audit lines may be going. It also takes `sslrootcert=system` for the name of a file.
 */
export function withSettledTls(url: string): string {
  const { address, options } = splitUrl(url)
  const isWeak = /^(prefer|require|verify-ca)$/.test(options.get('sslmode') ?? '')
  const usesSystem = options.get('sslrootcert') === 'system'
  if (!usesSystem && (!isWeak || options.get('uselibpqcompat') === 'true')) return url
  options.set('sslmode', 'verify-full')
  // libpq takes the system's authorities from this variable. Without it, those that Node trusts apply.
  if (usesSystem) options.set('sslrootcert', process.env.SSL_CERT_FILE ?? '')
  return `${address}?${options}`
}

/** Only the first question mark starts the options, since a password among them may hold another. */
export function splitUrl(url: string): { address: string; options: URLSearchParams } {
  const [address = '', query] = url.split(/\?(.*)/s)
  return { address, options: new URLSearchParams(query) }
}
