-- Nine tables: long range tables, and a join search whose lists of paths and clauses dominate.
\set customer random(1, 10000 * :scale)
SELECT o.order_id, o.placed, c.name AS customer, home.name AS region, p.name AS product, k.name AS category,
       s.name AS supplier, origin.name AS origin, l.quantity, sh.carrier
FROM customers c
JOIN regions home ON home.region_id = c.region_id
JOIN orders o ON o.customer_id = c.customer_id
JOIN order_lines l ON l.order_id = o.order_id
JOIN products p ON p.product_id = l.product_id
JOIN categories k ON k.category_id = p.category_id
JOIN suppliers s ON s.supplier_id = p.supplier_id
JOIN regions origin ON origin.region_id = s.region_id
LEFT JOIN shipments sh ON sh.order_id = o.order_id
WHERE c.customer_id = :customer AND o.status <> 'cancelled'
ORDER BY o.placed DESC, l.line_number
LIMIT 50;
