export { type McpHandlerOptions, mcpHandler } from './handler.js'
