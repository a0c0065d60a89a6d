-- A store of format 1, as optrank 0.1.0 wrote it. Every later release must open it: do not edit.
PRAGMA application_id = 1869640818;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT);
INSERT INTO "about" VALUES('title','Solver comparison');
CREATE TABLE logs (key TEXT PRIMARY KEY, log TEXT);
INSERT INTO "logs" VALUES('e9dd106ccdc98b44281b7be9','Running HiGHS');
INSERT INTO "logs" VALUES('bece259c096d930cd4ebf328','about to crash
');
INSERT INTO "logs" VALUES('de6c231f5facfe80d1c83c05','');
CREATE TABLE plan (position INTEGER PRIMARY KEY, key TEXT, instance TEXT);
INSERT INTO "plan" VALUES(1,'e9dd106ccdc98b44281b7be9','a');
INSERT INTO "plan" VALUES(2,'de6c231f5facfe80d1c83c05','a');
INSERT INTO "plan" VALUES(3,'bece259c096d930cd4ebf328','a');
CREATE TABLE runs (instance TEXT, formulation TEXT, solver TEXT, parameters TEXT, setting TEXT, seed INTEGER, status TEXT, reason TEXT, objective REAL, bound REAL, gap REAL, seconds REAL, build_seconds REAL, load_seconds REAL, solve_seconds REAL, check_seconds REAL, peak_memory INTEGER, nodes INTEGER, iterations INTEGER, route TEXT, start_used INTEGER, problem TEXT, comparable INTEGER, sense TEXT, time_limit REAL, threads INTEGER, arguments JSON, metrics JSON, trace JSON, calls JSON, versions TEXT, host TEXT, machine TEXT, finished TEXT, key TEXT PRIMARY KEY);
INSERT INTO "runs" VALUES('a','knapsack','highs','share=0.4','',0,'optimal','',83.0,83.0,0.0,8.70638200012763263657e-03,3.06317000195122091099e-04,4.02400000893976539373e-05,8.30174899965641088783e-03,5.80760001867020037025e-05,67346432,1,1,'',0,'knapsack',1,'maximize',10.0,1,'{"share": 0.4}','{"value": 83.0}','[[0.001264, 0.0, null], [0.007907, 83.0, null], [0.008706, 83.0, 83.0], [0.008706, 83.0, 83.0]]','null','highs 1.16.1, optrank 0.1.0, Python 3.11.7, numpy 2.4.6','example','AMD EPYC, 2 cores, 24 GiB, Linux','2027-01-03T02:27:04.758+00:00','e9dd106ccdc98b44281b7be9');
INSERT INTO "runs" VALUES('a','knapsack','crashing','share=0.4','',0,'error','The process crashed with signal SIGSEGV.',NULL,NULL,NULL,1.840093900000283611e-02,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'knapsack',1,'maximize',10.0,1,'{"share": 0.4}','{}','[]','null','crashing 1.16.1, optrank 0.1.0, Python 3.11.7, numpy 2.4.6','example','AMD EPYC, 2 cores, 24 GiB, Linux','2027-01-03T02:27:04.787+00:00','bece259c096d930cd4ebf328');
INSERT INTO "runs" VALUES('a','knapsack','lying','share=0.4','',0,'optimal','',0.0,0.0,0.0,2.87487000014152727089e-03,5.98953999997320352122e-04,1.72223999970810837112e-03,3.37504000526678282767e-04,2.16171999909420264884e-04,65527808,0,0,'',0,'knapsack',1,'maximize',10.0,1,'{"share": 0.4}','{"value": 0.0}','[[0.002761, 0.0, null], [0.002875, 0.0, 0.0], [0.002875, 0.0, 0.0]]','null','lying 1.16.1, optrank 0.1.0, Python 3.11.7, numpy 2.4.6','example','AMD EPYC, 2 cores, 24 GiB, Linux','2027-01-03T02:27:04.855+00:00','de6c231f5facfe80d1c83c05');
CREATE VIEW results AS SELECT runs.* FROM plan JOIN runs USING (key) ORDER BY position;
COMMIT;
