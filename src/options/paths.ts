import { homedir } from 'node:os'
import * as z from 'zod'

/** No shell stands between an MCP client or a config file and us, so nothing else expands `~`. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, homedir)
}

export const filePath = z.string().min(1).overwrite(expandHome)
