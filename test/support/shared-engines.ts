/** The engines that `sharedDuckdb` has opened for the running test file, by their options. */
export const sharedEngines = new Map()
