declare module 'pgpass' {
  /** Looks a connection up in `~/.pgpass`, or in the file that `PGPASSFILE` names. */
  export default function pgpass(connection: object, found: (password: string | undefined) => void): void
}
