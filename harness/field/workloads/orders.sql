-- Inserts, an index, a trigger, a join, grouping and a window.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, amount REAL);
CREATE TABLE log(id, what);
CREATE INDEX by_customer ON orders(customer);
CREATE TRIGGER change AFTER UPDATE ON orders BEGIN INSERT INTO log VALUES(old.id, json_object('was', old.amount)); END;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
INSERT INTO orders SELECT i, printf('c%02d', i * 31 % 47), i * 1.25 FROM n;
UPDATE orders SET amount = amount * 2 WHERE customer LIKE 'c1%';
SELECT customer, sum(amount) OVER (PARTITION BY customer ORDER BY id) AS so_far FROM orders ORDER BY so_far LIMIT 3;
SELECT customer, count(*), max(what) FROM log JOIN orders USING (id) GROUP BY customer;
