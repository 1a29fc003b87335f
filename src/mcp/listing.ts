import type { Tool as McpTool } from '@modelcontextprotocol/server'
import type { Tool } from '../guard/toolset.js'

const ANNOTATIONS = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false }

/** One entry for each tool name. With several sources, a tool takes `source` and serves each that has it. */
export function listingOf(
  toolsBySource: ReadonlyMap<string, readonly Tool[]>,
  { takesSource }: { takesSource: boolean },
): McpTool[] {
  const names = new Set([...toolsBySource.values()].flat().map(({ name }) => name))
  return [...names].map((name) => {
    const offers = [...toolsBySource].flatMap(([source, tools]) =>
      tools.filter((tool) => tool.name === name).map((tool) => ({ source, ...tool })),
    )
    const [first] = offers as [Offer]
    const shape = takesSource ? merged(offers) : { description: first.description, inputSchema: first.inputSchema }
    return { name, ...shape, annotations: ANNOTATIONS } as McpTool
  })
}

type Offer = Tool & { source: string }

function merged(offers: Offer[]): { description: string; inputSchema: object } {
  const descriptions = new Set(offers.map(({ description }) => description))
  const lines =
    descriptions.size > 1 ? offers.map(({ source, description }) => `${source}: ${description}`) : [...descriptions]
  const schemas = offers.map(({ inputSchema }) => inputSchema) as { properties?: object; required?: string[] }[]
  const required = (schemas[0]?.required ?? []).filter((key) =>
    schemas.every((schema) => schema.required?.includes(key)),
  )
  const source = { type: 'string', enum: offers.map((offer) => offer.source) }
  return {
    description: lines.join('\n'),
    inputSchema: {
      type: 'object',
      properties: Object.assign({}, ...schemas.map(({ properties }) => properties), { source }),
      required: ['source', ...required],
    },
  }
}
