import { attributeOf } from '../../core/attributes.js'
import type { EngineCall } from '../../core/engine.js'
import type { PostgresSettings } from './options.js'
import type { Setting } from './session.js'
import { encode } from './statement.js'

function attributeIn(value: unknown): string | undefined {
  return /^:([A-Za-z_]\w*)$/.exec(String(value).trim())?.[1]
}

export function attributesIn({ settings }: PostgresSettings): string[] {
  return Object.values(settings).flatMap((value) => attributeIn(value) ?? [])
}

/** A list becomes an array's text, for `region = ANY (current_setting('app.regions')::text[])`. */
export function callerSettings({ settings }: PostgresSettings, call: EngineCall): Setting[] {
  return Object.entries(settings).map(([name, value]) => {
    const attribute = attributeIn(value)
    return [name, String(attribute === undefined ? value : encode(attributeOf(call, attribute)))]
  })
}
