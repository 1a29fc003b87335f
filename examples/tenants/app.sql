-- A generated shop that two tenants share. This loads in DuckDB and in PostgreSQL.
CREATE SCHEMA app;
CREATE TABLE app.customers (id INTEGER PRIMARY KEY, tenant_id INTEGER, email TEXT, phone TEXT, password_hash TEXT);
CREATE TABLE app.orders (id INTEGER PRIMARY KEY, tenant_id INTEGER, customer_id INTEGER, total INTEGER, coupon TEXT);

INSERT INTO app.customers
SELECT n, 1 + n % 2, 'customer' || n || '@example.com', '+1-202-555-01' || (10 + n), md5('password' || n)
FROM generate_series(1, 6) AS numbers (n);

-- The coupons of tenant 1 are numbers, and those of tenant 2 are not.
INSERT INTO app.orders
SELECT n, 1 + n % 2, 1 + (n - 1) % 6, 10 * n, CASE WHEN n % 2 = 0 THEN '' || n ELSE 'SPRING-' || n END
FROM generate_series(1, 30) AS numbers (n);
