-- Four views, three levels deep: the rewriter copies each one's tree, and the planner pulls them up.
\set customer random(1, 10000 * :scale)
SELECT order_id, placed, name, region, lines, gross FROM open_invoices WHERE customer_id = :customer ORDER BY placed;
