-- The least that a statement can cost.
SELECT 1;
