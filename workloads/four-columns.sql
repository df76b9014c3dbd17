-- The statement with which the array list was measured on pgsql-hackers. Its key never changes.
SELECT aid, bid, abalance, filler FROM pgbench_accounts WHERE aid = 2045530;
