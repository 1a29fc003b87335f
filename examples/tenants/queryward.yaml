sources:
  app:
    engine: { type: duckdb, database: .queryward/data.duckdb }
    policy:
      tables: ["app.*"]
      rowFilters:
        "app.*": "tenant_id = :tenant"
      masks:
        app.customers.password_hash: hide
        app.customers.email: hash
        app.customers.phone: partial
      maskKey: ${MASK_KEY}
