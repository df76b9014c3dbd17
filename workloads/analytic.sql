-- Four reports in each transaction: grouping, a CTE with a window, subqueries, and a set operation.
\set days random(30, 365)
\set region random(1, 25)
\set top random(3, 10)

SELECT k.name AS category, count(DISTINCT o.order_id) AS orders, sum(l.quantity) AS units,
       sum(l.quantity * l.unit_price * (1 - l.discount)) AS revenue,
       avg(CASE WHEN l.discount > 0 THEN l.discount END) AS mean_discount
FROM orders o
JOIN order_lines l ON l.order_id = o.order_id
JOIN products p ON p.product_id = l.product_id
JOIN categories k ON k.category_id = p.category_id
WHERE o.placed >= date '2030-01-01' - CAST(:days AS integer) AND o.status IN ('paid', 'sent', 'delivered')
GROUP BY k.name
HAVING sum(l.quantity) > 100
ORDER BY revenue DESC
LIMIT 20;

WITH margins AS (
    SELECT p.supplier_id, p.product_id, sum(l.quantity * (l.unit_price - p.cost)) AS margin
    FROM products p JOIN order_lines l ON l.product_id = p.product_id
    GROUP BY p.supplier_id, p.product_id
), ranked AS (
    SELECT supplier_id, product_id, margin, rank() OVER (PARTITION BY supplier_id ORDER BY margin DESC) AS place
    FROM margins
)
SELECT s.name, r.product_id, r.margin, r.place
FROM ranked r JOIN suppliers s ON s.supplier_id = r.supplier_id
WHERE r.place <= :top AND s.region_id = :region
ORDER BY s.name, r.place;

SELECT c.customer_id, c.name, (SELECT max(o.placed) FROM orders o WHERE o.customer_id = c.customer_id) AS last_order
FROM customers c
WHERE c.region_id = :region
  AND c.customer_id IN (SELECT o.customer_id FROM orders o WHERE o.status = 'returned')
  AND NOT EXISTS (SELECT 1 FROM orders o
                  WHERE o.customer_id = c.customer_id AND o.placed > date '2030-01-01' - CAST(:days AS integer))
ORDER BY last_order;

SELECT 'late' AS problem, carrier AS subject, count(*) AS cases
FROM shipments
WHERE coalesce(delivered, date '2030-01-01') - sent > :top
GROUP BY carrier
UNION ALL
SELECT 'sold out', s.name, count(*)
FROM products p JOIN suppliers s ON s.supplier_id = p.supplier_id
WHERE p.stock = 0
GROUP BY s.name
ORDER BY cases DESC;
