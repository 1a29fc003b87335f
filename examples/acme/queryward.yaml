sources:
  marketing:
    engine: { type: duckdb, database: .queryward/data.duckdb }
    policy:
      tables: [marketing.campaigns, marketing.site_searches]
      rules:
        - name: unlaunched
          unless: [finance]
          denyValues: [{ column: marketing.campaigns.brand, values: [Zenith] }]
    measures: marketing.yaml

  supply:
    # DuckDB has no users, so main.mjs starts a stand-in for Databricks and sets this variable.
    engine: { type: databricks, host: "${ACME_STAND_IN}", warehouse: stand-in, catalog: main, identity: user }
    policy:
      tables: [supply.deliveries]
    measures: supply.yaml
