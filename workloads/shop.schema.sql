-- A small web shop, for the workloads that need more than pgbench's tables.
CREATE TABLE regions (region_id integer PRIMARY KEY, name text NOT NULL, tax_rate numeric(4, 3) NOT NULL);

CREATE TABLE customers (
    customer_id integer PRIMARY KEY,
    region_id integer NOT NULL REFERENCES regions,
    name text NOT NULL,
    email text NOT NULL UNIQUE,
    segment text,
    joined date NOT NULL,
    is_active boolean NOT NULL DEFAULT true
);

CREATE TABLE suppliers (supplier_id integer PRIMARY KEY, region_id integer NOT NULL REFERENCES regions, name text NOT NULL);

CREATE TABLE categories (category_id integer PRIMARY KEY, parent_id integer REFERENCES categories, name text NOT NULL);

CREATE TABLE products (
    product_id integer PRIMARY KEY,
    category_id integer NOT NULL REFERENCES categories,
    supplier_id integer NOT NULL REFERENCES suppliers,
    name text NOT NULL,
    price numeric(10, 2) NOT NULL,
    cost numeric(10, 2) NOT NULL,
    stock integer NOT NULL DEFAULT 0
);

CREATE TABLE orders (
    order_id bigint PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers,
    placed date NOT NULL,
    status text NOT NULL DEFAULT 'open',
    note text
);

CREATE TABLE order_lines (
    order_id bigint NOT NULL REFERENCES orders,
    line_number integer NOT NULL,
    product_id integer NOT NULL REFERENCES products,
    quantity integer NOT NULL,
    unit_price numeric(10, 2) NOT NULL,
    discount numeric(3, 2) NOT NULL DEFAULT 0,
    PRIMARY KEY (order_id, line_number)
);

CREATE TABLE shipments (
    shipment_id bigint PRIMARY KEY,
    order_id bigint NOT NULL REFERENCES orders,
    carrier text NOT NULL,
    sent date NOT NULL,
    delivered date
);

CREATE INDEX orders_customer ON orders (customer_id, placed);
CREATE INDEX order_lines_product ON order_lines (product_id);
CREATE INDEX shipments_order ON shipments (order_id);

CREATE VIEW active_customers AS
SELECT c.customer_id, c.name, c.segment, r.name AS region, r.tax_rate
FROM customers c JOIN regions r ON r.region_id = c.region_id
WHERE c.is_active;

CREATE VIEW order_totals AS
SELECT order_id, count(*) AS lines, sum(quantity * unit_price * (1 - discount)) AS net
FROM order_lines
GROUP BY order_id;

CREATE VIEW invoices AS
SELECT o.order_id, o.placed, o.status, c.customer_id, c.name, c.region, t.lines, t.net * (1 + c.tax_rate) AS gross
FROM orders o
JOIN active_customers c ON c.customer_id = o.customer_id
JOIN order_totals t ON t.order_id = o.order_id;

CREATE VIEW open_invoices AS
SELECT order_id, placed, customer_id, name, region, lines, gross FROM invoices WHERE status = 'open';
