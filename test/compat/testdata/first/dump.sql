SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.acquire_lease(new_holder text, ttl interval) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    new_epoch bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM lease WHERE expire_time <= clock_timestamp() OR holder = new_holder) THEN
        RETURN 0;
    END IF;
    PERFORM FROM head FOR UPDATE;
    UPDATE lease SET epoch = epoch + 1, holder = new_holder, expire_time = clock_timestamp() + ttl
    WHERE expire_time <= clock_timestamp() OR holder = new_holder
    RETURNING epoch INTO new_epoch;
    RETURN coalesce(new_epoch, 0);
END $$;
CREATE FUNCTION public.advance_head(known_token bigint, new_token bigint, leader_epoch bigint, new_event_id bigint, new_operation_id bigint, new_time timestamp with time zone, journal_entry bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    new_revision bigint;
BEGIN
    UPDATE head
    SET revision = revision + 1, token = new_token, last_event_id = new_event_id,
        last_operation_id = new_operation_id, time = new_time
    WHERE single AND token = known_token
    RETURNING revision INTO new_revision;
    IF NOT FOUND THEN
        RAISE 'another replica has committed' USING ERRCODE = 'UK001';
    END IF;
    -- The lease changes hands only under the lock just taken, so this holds until the commit.
    IF leader_epoch <> 0 AND leader_epoch <> (SELECT epoch FROM lease WHERE single) THEN
        RAISE 'another replica leads' USING ERRCODE = 'UK002';
    END IF;
    INSERT INTO journal VALUES (new_revision, known_token, new_time, journal_entry);
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.attempts (
    operation_id bigint NOT NULL,
    number integer NOT NULL,
    attempt bytea NOT NULL
);
CREATE TABLE public.events (
    id bigint NOT NULL,
    "time" timestamp with time zone NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    message text NOT NULL,
    target text NOT NULL COLLATE pg_catalog."C",
    rollout text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.finished_operations (
    id bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    error_count integer NOT NULL,
    end_time timestamp with time zone NOT NULL,
    dropped boolean NOT NULL,
    progress bytea NOT NULL
);
CREATE TABLE public.head (
    single boolean DEFAULT true NOT NULL,
    revision bigint NOT NULL,
    token bigint NOT NULL,
    last_event_id bigint NOT NULL,
    last_operation_id bigint NOT NULL,
    "time" timestamp with time zone NOT NULL,
    CONSTRAINT head_single_check CHECK (single)
);
CREATE TABLE public.journal (
    revision bigint NOT NULL,
    previous_token bigint NOT NULL,
    "time" timestamp with time zone NOT NULL,
    entry bytea NOT NULL
);
ALTER TABLE ONLY public.journal ALTER COLUMN entry SET STORAGE EXTERNAL;
CREATE TABLE public.lease (
    single boolean DEFAULT true NOT NULL,
    epoch bigint NOT NULL,
    holder text NOT NULL,
    expire_time timestamp with time zone NOT NULL,
    CONSTRAINT lease_single_check CHECK (single)
);
CREATE TABLE public.live_operations (
    id bigint NOT NULL,
    busy_target text COLLATE pg_catalog."C",
    error_count integer NOT NULL,
    progress bytea
)
WITH (autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.operations (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    uid uuid NOT NULL,
    target text NOT NULL COLLATE pg_catalog."C",
    rollout text COLLATE pg_catalog."C",
    labels jsonb,
    create_time timestamp with time zone NOT NULL,
    definition bytea NOT NULL
);
CREATE TABLE public.output (
    operation_id bigint NOT NULL,
    id bigint NOT NULL,
    attempt integer NOT NULL,
    stream text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    "time" timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    text text NOT NULL
);
ALTER TABLE public.output ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.output_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.records (
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.replies (
    id text NOT NULL COLLATE pg_catalog."C",
    "time" timestamp with time zone NOT NULL,
    fingerprint bytea NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.schema_migrations (
    version bigint NOT NULL,
    dirty boolean NOT NULL
);
CREATE TABLE public.tombstones (
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C"
);
INSERT INTO public.attempts VALUES (11, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d90610f09d851c20024802');
INSERT INTO public.attempts VALUES (3, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d9061090cab02820032a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d9061090cab028321073746570735b305d20776562686f6f6b4802');
INSERT INTO public.attempts VALUES (2, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d9061098caae2d20024802');
INSERT INTO public.attempts VALUES (14, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d90610f8c6e63320024802');
INSERT INTO public.attempts VALUES (4, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d90610a886973720032a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610a8869737321073746570735b305d20776562686f6f6b4802');
INSERT INTO public.attempts VALUES (18, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d90610f888b93b20032a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610f888b93b321073746570735b305d20776562686f6f6b4802');
INSERT INTO public.attempts VALUES (15, 1, '\x0801120b0899a0b8d90610c0d4fe191a0b0899a0b8d90610889c9a3e20032a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610889c9a3e321073746570735b305d20776562686f6f6b4802');
INSERT INTO public.events VALUES (6, '2026-12-25 06:41:28.782224+00', 'Target', 't1', 'Created', 'bootstrap', '', '', 't1', '');
INSERT INTO public.events VALUES (7, '2026-12-25 06:41:28.78628+00', 'Target', 't2', 'Created', 'bootstrap', '', '', 't2', '');
INSERT INTO public.events VALUES (8, '2026-12-25 06:41:28.787278+00', 'Target', 't3', 'Created', 'bootstrap', '', '', 't3', '');
INSERT INTO public.events VALUES (9, '2026-12-25 06:41:28.788273+00', 'Target', 't4', 'Created', 'bootstrap', '', '', 't4', '');
INSERT INTO public.events VALUES (10, '2026-12-25 06:41:28.789203+00', 'Target', 't5', 'Created', 'bootstrap', '', '', 't5', '');
INSERT INTO public.events VALUES (11, '2026-12-25 06:41:28.790069+00', 'Target', 't6', 'Created', 'bootstrap', '', '', 't6', '');
INSERT INTO public.events VALUES (12, '2026-12-25 06:41:28.79148+00', 'Target', 't7', 'Created', 'bootstrap', '', '', 't7', '');
INSERT INTO public.events VALUES (13, '2026-12-25 06:41:28.794813+00', 'Target', 't8', 'Created', 'bootstrap', '', '', 't8', '');
INSERT INTO public.events VALUES (14, '2026-12-25 06:41:28.798341+00', 'Target', 't9', 'Created', 'bootstrap', '', '', 't9', '');
INSERT INTO public.events VALUES (15, '2026-12-25 06:41:28.800766+00', 'Target', 't10', 'Created', 'bootstrap', '', '', 't10', '');
INSERT INTO public.events VALUES (16, '2026-12-25 06:41:28.801775+00', 'Target', 't11', 'Created', 'bootstrap', '', '', 't11', '');
INSERT INTO public.events VALUES (17, '2026-12-25 06:41:28.802515+00', 'Target', 't12', 'Created', 'bootstrap', '', '', 't12', '');
INSERT INTO public.events VALUES (18, '2026-12-25 06:41:28.806617+00', 'Target', 't13', 'Created', 'bootstrap', '', '', 't13', '');
INSERT INTO public.events VALUES (19, '2026-12-25 06:41:28.80741+00', 'Target', 't14', 'Created', 'bootstrap', '', '', 't14', '');
INSERT INTO public.events VALUES (20, '2026-12-25 06:41:28.808207+00', 'Target', 't15', 'Created', 'bootstrap', '', '', 't15', '');
INSERT INTO public.events VALUES (21, '2026-12-25 06:41:28.808876+00', 'Target', 't16', 'Created', 'bootstrap', '', '', 't16', '');
INSERT INTO public.events VALUES (22, '2026-12-25 06:41:28.809758+00', 'Target', 'host', 'Created', 'bootstrap', '', '', 'host', '');
INSERT INTO public.events VALUES (23, '2026-12-25 06:41:28.809758+00', 'Target', 'retired', 'Created', 'bootstrap', '', '', 'retired', '');
INSERT INTO public.events VALUES (24, '2026-12-25 06:41:28.809758+00', 'Freeze', 'first', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (25, '2026-12-25 06:41:28.945133+00', 'Target', 'host', 'ConditionChanged', 'upkeep', '', 'AgentAvailable is True', 'host', '');
INSERT INTO public.events VALUES (26, '2026-12-25 06:41:29.017042+00', 'Backend', 'hooks', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (27, '2026-12-25 06:41:29.017042+00', 'Backend', 'metrics', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (28, '2026-12-25 06:41:29.017042+00', 'Backend', 'cluster', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (29, '2026-12-25 06:41:29.017042+00', 'Backend', 'metal', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (30, '2026-12-25 06:41:29.017042+00', 'Backend', 'ring', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (31, '2026-12-25 06:41:29.017042+00', 'Target', 'machine', 'Created', 'bootstrap', '', '', 'machine', '');
INSERT INTO public.events VALUES (32, '2026-12-25 06:41:29.017042+00', 'Budget', 'racks', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (33, '2026-12-25 06:41:29.017042+00', 'Window', 'nights', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (34, '2026-12-25 06:41:29.017042+00', 'Freeze', 'launch', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (35, '2026-12-25 06:41:29.017042+00', 'Gate', 'quiet', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (36, '2026-12-25 06:41:29.017042+00', 'Override', 'urgent', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (37, '2026-12-25 06:41:29.017042+00', 'Notifier', 'pager', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (38, '2026-12-25 06:41:29.017042+00', 'Schedule', 'leap', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (39, '2026-12-25 06:41:29.017042+00', 'Remedy', 'cure', 'Created', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (40, '2026-12-25 06:41:29.017042+00', 'Rollout', 'succeeded', 'Created', 'bootstrap', '', '', '', 'succeeded');
INSERT INTO public.events VALUES (41, '2026-12-25 06:41:29.017042+00', 'Rollout', 'failed', 'Created', 'bootstrap', '', '', '', 'failed');
INSERT INTO public.events VALUES (42, '2026-12-25 06:41:29.017042+00', 'Rollout', 'halted', 'Created', 'bootstrap', '', '', '', 'halted');
INSERT INTO public.events VALUES (43, '2026-12-25 06:41:29.017042+00', 'Rollout', 'running', 'Created', 'bootstrap', '', '', '', 'running');
INSERT INTO public.events VALUES (44, '2026-12-25 06:41:29.017042+00', 'Rollout', 'stopping', 'Created', 'bootstrap', '', '', '', 'stopping');
INSERT INTO public.events VALUES (45, '2026-12-25 06:41:29.017042+00', 'Rollout', 'preparing', 'Created', 'bootstrap', '', '', '', 'preparing');
INSERT INTO public.events VALUES (46, '2026-12-25 06:41:29.017042+00', 'Rollout', 'pending', 'Created', 'bootstrap', '', '', '', 'pending');
INSERT INTO public.events VALUES (47, '2026-12-25 06:41:29.017042+00', 'Rollout', 'cancelled', 'Created', 'bootstrap', '', '', '', 'cancelled');
INSERT INTO public.events VALUES (48, '2026-12-25 06:41:29.017042+00', 'Rollout', 'standing', 'Created', 'bootstrap', '', '', '', 'standing');
INSERT INTO public.events VALUES (49, '2026-12-25 06:41:29.017042+00', 'Operation', 'succeeded', 'Created', 'bootstrap', '', '', 't0', '');
INSERT INTO public.events VALUES (50, '2026-12-25 06:41:29.017042+00', 'Operation', 'failed', 'Created', 'bootstrap', '', '', 't1', '');
INSERT INTO public.events VALUES (51, '2026-12-25 06:41:29.017042+00', 'Operation', 'backing-off', 'Created', 'bootstrap', '', '', 't2', '');
INSERT INTO public.events VALUES (52, '2026-12-25 06:41:29.017042+00', 'Operation', 'running', 'Created', 'bootstrap', '', '', 't3', '');
INSERT INTO public.events VALUES (53, '2026-12-25 06:41:29.017042+00', 'Operation', 'stopping', 'Created', 'bootstrap', '', '', 't4', '');
INSERT INTO public.events VALUES (54, '2026-12-25 06:41:29.017042+00', 'Operation', 'finalizing', 'Created', 'bootstrap', '', '', 't5', '');
INSERT INTO public.events VALUES (55, '2026-12-25 06:41:29.017042+00', 'Operation', 'cancelled', 'Created', 'bootstrap', '', '', 't6', '');
INSERT INTO public.events VALUES (56, '2026-12-25 06:41:29.017042+00', 'Operation', 'paused', 'Created', 'bootstrap', '', '', 't6', '');
INSERT INTO public.events VALUES (57, '2026-12-25 06:41:29.017042+00', 'Operation', 'permit', 'Created', 'bootstrap', '', '', 't7', '');
INSERT INTO public.events VALUES (58, '2026-12-25 06:41:29.017042+00', 'Operation', 'retire', 'Created', 'bootstrap', '', '', 'retired', '');
INSERT INTO public.events VALUES (59, '2026-12-25 06:41:29.017042+00', 'Operation', 'command', 'Created', 'bootstrap', '', '', 'host', '');
INSERT INTO public.events VALUES (60, '2026-12-25 06:41:29.017042+00', 'Operation', 'frozen', 'Created', 'bootstrap', '', '', 'machine', '');
INSERT INTO public.events VALUES (61, '2026-12-25 06:41:29.032186+00', 'Operation', 'paused', 'Paused', 'bootstrap', 'not now', '', 't6', '');
INSERT INTO public.events VALUES (62, '2026-12-25 06:41:29.032186+00', 'Operation', 'succeeded-t8', 'Created', 'upkeep', '', '', 't8', 'succeeded');
INSERT INTO public.events VALUES (63, '2026-12-25 06:41:29.032186+00', 'Operation', 'failed-t9', 'Created', 'upkeep', '', '', 't9', 'failed');
INSERT INTO public.events VALUES (64, '2026-12-25 06:41:29.032186+00', 'Operation', 'running-t12', 'Created', 'upkeep', '', '', 't12', 'running');
INSERT INTO public.events VALUES (65, '2026-12-25 06:41:29.032186+00', 'Operation', 'pending-t15', 'Created', 'upkeep', '', '', 't15', 'pending');
INSERT INTO public.events VALUES (66, '2026-12-25 06:41:29.032186+00', 'Target', 'host', 'ConditionChanged', 'upkeep', '', 'HostSetupAvailable is Unknown: the agent has not reported on generation 1', 'host', '');
INSERT INTO public.events VALUES (67, '2026-12-25 06:41:29.032186+00', 'Target', 'host', 'ConditionChanged', 'upkeep', '', 'HostSetupDegraded is Unknown: the agent has not reported on generation 1', 'host', '');
INSERT INTO public.events VALUES (68, '2026-12-25 06:41:29.032186+00', 'Target', 'host', 'ConditionChanged', 'upkeep', '', 'HostSetupProgressing is Unknown: the agent has not reported on generation 1', 'host', '');
INSERT INTO public.events VALUES (69, '2026-12-25 06:41:29.032186+00', 'Operation', 'halted-t10', 'Created', 'upkeep', '', '', 't10', 'halted');
INSERT INTO public.events VALUES (70, '2026-12-25 06:41:29.032186+00', 'Operation', 'halted-t11', 'Created', 'upkeep', '', '', 't11', 'halted');
INSERT INTO public.events VALUES (71, '2026-12-25 06:41:29.032186+00', 'Operation', 'stopping-t13', 'Created', 'upkeep', '', '', 't13', 'stopping');
INSERT INTO public.events VALUES (72, '2026-12-25 06:41:29.032186+00', 'Operation', 'preparing-t14', 'Created', 'upkeep', '', '', 't14', 'preparing');
INSERT INTO public.events VALUES (73, '2026-12-25 06:41:29.032186+00', 'Operation', 'cancelled-t15', 'Created', 'upkeep', '', '', 't15', 'cancelled');
INSERT INTO public.events VALUES (74, '2026-12-25 06:41:29.032186+00', 'Rollout', 'succeeded', 'Started', 'upkeep', '', '', '', 'succeeded');
INSERT INTO public.events VALUES (75, '2026-12-25 06:41:29.032186+00', 'Rollout', 'failed', 'Started', 'upkeep', '', '', '', 'failed');
INSERT INTO public.events VALUES (76, '2026-12-25 06:41:29.032186+00', 'Rollout', 'running', 'Started', 'upkeep', '', '', '', 'running');
INSERT INTO public.events VALUES (77, '2026-12-25 06:41:29.032186+00', 'Rollout', 'standing', 'Started', 'upkeep', '', '', '', 'standing');
INSERT INTO public.events VALUES (78, '2026-12-25 06:41:29.032186+00', 'Rollout', 'halted', 'Started', 'upkeep', '', '', '', 'halted');
INSERT INTO public.events VALUES (79, '2026-12-25 06:41:29.032186+00', 'Rollout', 'stopping', 'Started', 'upkeep', '', '', '', 'stopping');
INSERT INTO public.events VALUES (80, '2026-12-25 06:41:29.032186+00', 'Rollout', 'preparing', 'Preparing', 'upkeep', '', 'it first prepares 1 target', '', 'preparing');
INSERT INTO public.events VALUES (81, '2026-12-25 06:41:29.032186+00', 'Operation', 'preparing-prepare-t14', 'Created', 'upkeep', '', '', 't14', 'preparing');
INSERT INTO public.events VALUES (82, '2026-12-25 06:41:29.032186+00', 'Rollout', 'cancelled', 'Started', 'upkeep', '', '', '', 'cancelled');
INSERT INTO public.events VALUES (83, '2026-12-25 06:41:29.032186+00', 'Operation', 'standing-host-q5mnshtxuu', 'Created', 'upkeep', '', '', 'host', 'standing');
INSERT INTO public.events VALUES (84, '2026-12-25 06:41:29.04512+00', 'Target', 'host', 'ConditionChanged', 'upkeep', '', 'HostSetupAvailable is False: the agent was started without --host-setup', 'host', '');
INSERT INTO public.events VALUES (85, '2026-12-25 06:41:29.04512+00', 'Target', 'host', 'ConditionChanged', 'upkeep', '', 'HostSetupDegraded is True: the agent was started without --host-setup', 'host', '');
INSERT INTO public.events VALUES (86, '2026-12-25 06:41:29.046062+00', 'Operation', 'cancelled', 'Cancelled', 'bootstrap', '', 'cancelled by bootstrap', 't6', '');
INSERT INTO public.events VALUES (87, '2026-12-25 06:41:29.04733+00', 'Gate', 'quiet', 'Shut', 'upkeep', '', 'the query failed: secret "token" cannot be read from the secrets folder: no such file or directory', '', '');
INSERT INTO public.events VALUES (88, '2026-12-25 06:41:29.048039+00', 'Backend', 'cluster', 'Unreachable', 'upkeep', '', 'secret "kubeconfig" cannot be read from the secrets folder: no such file or directory', '', '');
INSERT INTO public.events VALUES (89, '2026-12-25 06:41:29.048039+00', 'Backend', 'metal', 'Unreachable', 'upkeep', '', 'secret "password" cannot be read from the secrets folder: no such file or directory', '', '');
INSERT INTO public.events VALUES (90, '2026-12-25 06:41:29.048039+00', 'Rollout', 'cancelled', 'Stopping', 'bootstrap', '', 'the rollout was cancelled by bootstrap', '', 'cancelled');
INSERT INTO public.events VALUES (91, '2026-12-25 06:41:29.048039+00', 'Operation', 'cancelled-t15', 'Cancelled', 'bootstrap', '', 'the rollout was cancelled by bootstrap', 't15', 'cancelled');
INSERT INTO public.events VALUES (92, '2026-12-25 06:41:29.048039+00', 'Rollout', 'cancelled', 'Cancelled', 'upkeep', '', '0 of 1 done, 1 cancelled: the rollout was cancelled by bootstrap', '', 'cancelled');
INSERT INTO public.events VALUES (93, '2026-12-25 06:41:29.054504+00', 'Freeze', 'first', 'Deleted', 'bootstrap', '', '', '', '');
INSERT INTO public.events VALUES (94, '2026-12-25 06:41:29.054504+00', 'Operation', 'succeeded', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't0', '');
INSERT INTO public.events VALUES (95, '2026-12-25 06:41:29.054504+00', 'Target', 't0', 'OutOfService', 'upkeep', '', 'taken out by operation/succeeded', 't0', '');
INSERT INTO public.events VALUES (96, '2026-12-25 06:41:29.054504+00', 'Operation', 'failed', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't1', '');
INSERT INTO public.events VALUES (97, '2026-12-25 06:41:29.054504+00', 'Target', 't1', 'OutOfService', 'upkeep', '', 'taken out by operation/failed', 't1', '');
INSERT INTO public.events VALUES (98, '2026-12-25 06:41:29.054504+00', 'Operation', 'backing-off', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't2', '');
INSERT INTO public.events VALUES (99, '2026-12-25 06:41:29.054504+00', 'Target', 't2', 'OutOfService', 'upkeep', '', 'taken out by operation/backing-off', 't2', '');
INSERT INTO public.events VALUES (100, '2026-12-25 06:41:29.054504+00', 'Operation', 'running', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't3', '');
INSERT INTO public.events VALUES (101, '2026-12-25 06:41:29.054504+00', 'Target', 't3', 'OutOfService', 'upkeep', '', 'taken out by operation/running', 't3', '');
INSERT INTO public.events VALUES (102, '2026-12-25 06:41:29.054504+00', 'Operation', 'stopping', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't4', '');
INSERT INTO public.events VALUES (103, '2026-12-25 06:41:29.054504+00', 'Target', 't4', 'OutOfService', 'upkeep', '', 'taken out by operation/stopping', 't4', '');
INSERT INTO public.events VALUES (104, '2026-12-25 06:41:29.054504+00', 'Operation', 'finalizing', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't5', '');
INSERT INTO public.events VALUES (105, '2026-12-25 06:41:29.054504+00', 'Target', 't5', 'OutOfService', 'upkeep', '', 'taken out by operation/finalizing', 't5', '');
INSERT INTO public.events VALUES (106, '2026-12-25 06:41:29.054504+00', 'Operation', 'permit', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't7', '');
INSERT INTO public.events VALUES (107, '2026-12-25 06:41:29.054504+00', 'Target', 't7', 'OutOfService', 'upkeep', '', 'taken out by operation/permit', 't7', '');
INSERT INTO public.events VALUES (108, '2026-12-25 06:41:29.054504+00', 'Operation', 'retire', 'AttemptStarted', 'upkeep', '', 'attempt 1', 'retired', '');
INSERT INTO public.events VALUES (109, '2026-12-25 06:41:29.054504+00', 'Operation', 'command', 'AttemptStarted', 'upkeep', '', 'attempt 1', 'host', '');
INSERT INTO public.events VALUES (110, '2026-12-25 06:41:29.054504+00', 'Target', 'host', 'OutOfService', 'upkeep', '', 'taken out by operation/command', 'host', '');
INSERT INTO public.events VALUES (111, '2026-12-25 06:41:29.054504+00', 'Operation', 'succeeded-t8', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't8', 'succeeded');
INSERT INTO public.events VALUES (112, '2026-12-25 06:41:29.054504+00', 'Target', 't8', 'OutOfService', 'upkeep', '', 'taken out by operation/succeeded-t8', 't8', '');
INSERT INTO public.events VALUES (113, '2026-12-25 06:41:29.054504+00', 'Operation', 'failed-t9', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't9', 'failed');
INSERT INTO public.events VALUES (114, '2026-12-25 06:41:29.054504+00', 'Target', 't9', 'OutOfService', 'upkeep', '', 'taken out by operation/failed-t9', 't9', '');
INSERT INTO public.events VALUES (115, '2026-12-25 06:41:29.054504+00', 'Operation', 'running-t12', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't12', 'running');
INSERT INTO public.events VALUES (116, '2026-12-25 06:41:29.054504+00', 'Target', 't12', 'OutOfService', 'upkeep', '', 'taken out by operation/running-t12', 't12', '');
INSERT INTO public.events VALUES (117, '2026-12-25 06:41:29.054504+00', 'Operation', 'halted-t10', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't10', 'halted');
INSERT INTO public.events VALUES (118, '2026-12-25 06:41:29.054504+00', 'Target', 't10', 'OutOfService', 'upkeep', '', 'taken out by operation/halted-t10', 't10', '');
INSERT INTO public.events VALUES (119, '2026-12-25 06:41:29.054504+00', 'Operation', 'stopping-t13', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't13', 'stopping');
INSERT INTO public.events VALUES (120, '2026-12-25 06:41:29.054504+00', 'Target', 't13', 'OutOfService', 'upkeep', '', 'taken out by operation/stopping-t13', 't13', '');
INSERT INTO public.events VALUES (121, '2026-12-25 06:41:29.054504+00', 'Operation', 'preparing-prepare-t14', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't14', 'preparing');
INSERT INTO public.events VALUES (122, '2026-12-25 06:41:29.057789+00', 'Backend', 'ring', 'Unreachable', 'upkeep', '', 'no node gives the cluster''s members: secret "token" cannot be read from the secrets folder: no such file or directory', '', '');
INSERT INTO public.events VALUES (123, '2026-12-25 06:41:29.058806+00', 'Operation', 'retire', 'Succeeded', 'upkeep', '', '', 'retired', '');
INSERT INTO public.events VALUES (124, '2026-12-25 06:41:29.058806+00', 'Target', 'retired', 'Retired', 'upkeep', '', 'retired by operation/retire', 'retired', '');
INSERT INTO public.events VALUES (125, '2026-12-25 06:41:29.075386+00', 'Operation', 'stopping', 'Stopping', 'bootstrap', '', 'cancelled by bootstrap', 't4', '');
INSERT INTO public.events VALUES (126, '2026-12-25 06:41:29.084682+00', 'Operation', 'failed', 'AttemptFailed', 'upkeep', '', 'steps[0] webhook: no luck', 't1', '');
INSERT INTO public.events VALUES (127, '2026-12-25 06:41:29.084682+00', 'Operation', 'failed', 'Failed', 'upkeep', '', 'steps[0] webhook: no luck', 't1', '');
INSERT INTO public.events VALUES (128, '2026-12-25 06:41:29.095135+00', 'Operation', 'succeeded', 'Succeeded', 'upkeep', '', '', 't0', '');
INSERT INTO public.events VALUES (129, '2026-12-25 06:41:29.095135+00', 'Target', 't0', 'InService', 'upkeep', '', 'it is back in service', 't0', '');
INSERT INTO public.events VALUES (130, '2026-12-25 06:41:29.102772+00', 'Operation', 'stopping', 'StopFailed', 'upkeep', '', 'the job goes on', 't4', '');
INSERT INTO public.events VALUES (131, '2026-12-25 06:41:29.108635+00', 'Operation', 'succeeded-t8', 'Succeeded', 'upkeep', '', '', 't8', 'succeeded');
INSERT INTO public.events VALUES (132, '2026-12-25 06:41:29.108635+00', 'Target', 't8', 'InService', 'upkeep', '', 'it is back in service', 't8', '');
INSERT INTO public.events VALUES (133, '2026-12-25 06:41:29.108635+00', 'Rollout', 'succeeded', 'Succeeded', 'upkeep', '', '1 of 1 done', '', 'succeeded');
INSERT INTO public.events VALUES (134, '2026-12-25 06:41:29.115721+00', 'Operation', 'finalizing', 'StepSucceeded', 'upkeep', '', 'steps[0] webhook', 't5', '');
INSERT INTO public.events VALUES (135, '2026-12-25 06:41:29.115721+00', 'Operation', 'backing-off', 'AttemptFailed', 'upkeep', '', 'steps[0] webhook: no luck', 't2', '');
INSERT INTO public.events VALUES (136, '2026-12-25 06:41:29.115721+00', 'Rollout', 'stopping', 'Stopping', 'bootstrap', '', 'the rollout was cancelled by bootstrap', '', 'stopping');
INSERT INTO public.events VALUES (137, '2026-12-25 06:41:29.115721+00', 'Operation', 'stopping-t13', 'Stopping', 'bootstrap', '', 'the rollout was cancelled by bootstrap', 't13', 'stopping');
INSERT INTO public.events VALUES (138, '2026-12-25 06:41:29.124667+00', 'Target', 't16', 'ConditionChanged', 'bootstrap', '', 'Sick is True', 't16', '');
INSERT INTO public.events VALUES (139, '2026-12-25 06:41:29.124667+00', 'Operation', 'halted-t10', 'AttemptFailed', 'upkeep', '', 'steps[0] webhook: no luck', 't10', 'halted');
INSERT INTO public.events VALUES (140, '2026-12-25 06:41:29.124667+00', 'Remedy', 'cure', 'Acted', 'remedy/cure', '', 'operation/cure-t16-zgcojy55ah is made, as Sick has been True on t16 for 0s', 't16', '');
INSERT INTO public.events VALUES (141, '2026-12-25 06:41:29.124667+00', 'Operation', 'cure-t16-zgcojy55ah', 'Created', 'remedy/cure', '', '', 't16', '');
INSERT INTO public.events VALUES (142, '2026-12-25 06:41:29.124667+00', 'Rollout', 'halted', 'Halted', 'upkeep', '', 'no new target starts: 1 of 2 targets: t10: no luck', '', 'halted');
INSERT INTO public.events VALUES (143, '2026-12-25 06:41:29.124667+00', 'Operation', 'cure-t16-zgcojy55ah', 'AttemptStarted', 'upkeep', '', 'attempt 1', 't16', '');
INSERT INTO public.events VALUES (144, '2026-12-25 06:41:29.124667+00', 'Target', 't16', 'OutOfService', 'upkeep', '', 'taken out by operation/cure-t16-zgcojy55ah', 't16', '');
INSERT INTO public.events VALUES (145, '2026-12-25 06:41:29.125997+00', 'Operation', 'stopping-t13', 'StopFailed', 'upkeep', '', 'the job goes on', 't13', 'stopping');
INSERT INTO public.events VALUES (146, '2026-12-25 06:41:29.130453+00', 'Operation', 'failed-t9', 'AttemptFailed', 'upkeep', '', 'steps[0] webhook: no luck', 't9', 'failed');
INSERT INTO public.events VALUES (147, '2026-12-25 06:41:29.130453+00', 'Operation', 'failed-t9', 'Failed', 'upkeep', '', 'steps[0] webhook: no luck', 't9', 'failed');
INSERT INTO public.events VALUES (148, '2026-12-25 06:41:29.130453+00', 'Target', 'repeated', 'Created', 'bootstrap', '', '', 'repeated', '');
INSERT INTO public.events VALUES (149, '2026-12-25 06:41:29.130453+00', 'Rollout', 'failed', 'Failed', 'upkeep', '', '0 of 1 done, 1 failed: 1 of 1 target: t9: steps[0] webhook: no luck', '', 'failed');
INSERT INTO public.events VALUES (150, '2026-12-25 06:41:29.143986+00', 'Token', 'kept', 'Created', 'bootstrap', '', 'Created with the role operator, on rack=r1', '', '');
INSERT INTO public.events VALUES (151, '2026-12-25 06:41:29.153629+00', 'Token', 'revoked', 'Created', 'bootstrap', '', 'Created with the role operator, on rack=r1', '', '');
INSERT INTO public.events VALUES (152, '2026-12-25 06:41:29.165717+00', 'Token', 'revoked', 'Revoked', 'bootstrap', '', 'Revoked', '', '');
INSERT INTO public.finished_operations VALUES (8, 'CANCELLED', 0, '2026-12-25 06:41:29.046062+00', false, '\x0a3408075a0b0899a0b8d90610b0b3fb1582010943616e63656c6c65648a011663616e63656c6c656420627920626f6f7473747261702807');
INSERT INTO public.finished_operations VALUES (22, 'CANCELLED', 0, '2026-12-25 06:41:29.048039+00', false, '\x0a4408075a0b0899a0b8d90610d888f41682010943616e63656c6c65648a012674686520726f6c6c6f7574207761732063616e63656c6c656420627920626f6f7473747261702807');
INSERT INTO public.finished_operations VALUES (11, 'SUCCEEDED', 0, '2026-12-25 06:41:29.058806+00', false, '\x0a3c08054001520b0899a0b8d90610c0d4fe195a0b0899a0b8d90610f09d851c621c10043a0b0899a0b8d90610c0d4fe19420b0899a0b8d90610f09d851c1202100120012805');
INSERT INTO public.finished_operations VALUES (3, 'FAILED', 1, '2026-12-25 06:41:29.084682+00', false, '\x0a9401080610011a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d9061090cab0284001520b0899a0b8d90610c0d4fe195a0b0899a0b8d9061090cab028622710061a076e6f206c75636b30013a0b0899a0b8d90610c0d4fe19420b0899a0b8d9061090cab0288201094a6f624661696c65648a011973746570735b305d20776562686f6f6b3a206e6f206c75636b12041001200120012806520b0899a0b8d9061090cab028');
INSERT INTO public.finished_operations VALUES (2, 'SUCCEEDED', 0, '2026-12-25 06:41:29.095135+00', false, '\x0a3c08054001520b0899a0b8d90610c0d4fe195a0b0899a0b8d9061098caae2d621c10043a0b0899a0b8d90610c0d4fe19420b0899a0b8d9061098caae2d1202100120012805');
INSERT INTO public.finished_operations VALUES (14, 'SUCCEEDED', 0, '2026-12-25 06:41:29.108635+00', false, '\x0a3c08054001520b0899a0b8d90610c0d4fe195a0b0899a0b8d90610f8c6e633621c10043a0b0899a0b8d90610c0d4fe19420b0899a0b8d90610f8c6e6331202100120012805');
INSERT INTO public.finished_operations VALUES (15, 'FAILED', 1, '2026-12-25 06:41:29.130453+00', false, '\x0a9401080610011a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610889c9a3e4001520b0899a0b8d90610c0d4fe195a0b0899a0b8d90610889c9a3e622710061a076e6f206c75636b30013a0b0899a0b8d90610c0d4fe19420b0899a0b8d90610889c9a3e8201094a6f624661696c65648a011973746570735b305d20776562686f6f6b3a206e6f206c75636b12041001200120012806520b0899a0b8d90610889c9a3e');
INSERT INTO public.head VALUES (true, 46, 3618283472116608941, 152, 25, '2026-12-25 06:41:29.295985+00');
INSERT INTO public.lease VALUES (true, 2, '', '1970-01-01 00:00:00+00');
INSERT INTO public.live_operations VALUES (13, NULL, 0, NULL);
INSERT INTO public.live_operations VALUES (9, NULL, 0, '\x0a25080132210a09626f6f74737472617012076e6f74206e6f771a0b0899a0b8d9061090bdac0f');
INSERT INTO public.live_operations VALUES (17, NULL, 0, NULL);
INSERT INTO public.live_operations VALUES (19, NULL, 0, NULL);
INSERT INTO public.live_operations VALUES (21, NULL, 0, NULL);
INSERT INTO public.live_operations VALUES (24, NULL, 0, NULL);
INSERT INTO public.live_operations VALUES (10, 't7', 0, '\x0a4708024001520b0899a0b8d90610c0d4fe19620f10023a0b0899a0b8d90610c0d4fe1972130801120b0899a0b8d90610c0d4fe1920014802c2010d0a0b08a9bcb8d90610c0d4fe191202180120013001');
INSERT INTO public.live_operations VALUES (5, 't3', 0, '\x0a4408024001520b0899a0b8d90610c0d4fe19621c10023a0b0899a0b8d90610c0d4fe194a0b08a9bcb8d90610c0d4fe1972130801120b0899a0b8d90610c0d4fe1920014802120d0a09227374617274656422180120013001');
INSERT INTO public.live_operations VALUES (16, 't12', 0, '\x0a4408024001520b0899a0b8d90610c0d4fe19621c10023a0b0899a0b8d90610c0d4fe194a0b08a9bcb8d90610c0d4fe1972130801120b0899a0b8d90610c0d4fe1920014802120d0a09227374617274656422180120013001');
INSERT INTO public.live_operations VALUES (23, 't14', 0, '\x0a4408024001520b0899a0b8d90610c0d4fe19621c10023a0b0899a0b8d90610c0d4fe194a0b08a9bcb8d90610c0d4fe1972130801120b0899a0b8d90610c0d4fe1920014802120d0a0922737461727465642218012001');
INSERT INTO public.live_operations VALUES (6, 't4', 0, '\x0adf0108034001520b0899a0b8d90610c0d4fe19621c10023a0b0899a0b8d90610c0d4fe194a0b08a9bcb8d90610c0d4fe19722b0801120b0899a0b8d90610c0d4fe1920013a1663616e63656c6c656420627920626f6f74737472617048027a5c0a0943616e63656c6c6564121663616e63656c6c656420627920626f6f7473747261701a0b0899a0b8d906109099f923222a0a0a4e6f7453746f70706564120f746865206a6f6220676f6573206f6e1a0b0899a0b8d90610a0da803182010943616e63656c6c65648a011663616e63656c6c656420627920626f6f747374726170120d0a092273746172746564221801200128073001');
INSERT INTO public.live_operations VALUES (4, NULL, 1, '\x0a60080110011a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610a8869737220c08cab6b8d906108390eab5014001520b0899a0b8d90610c0d4fe19621a10011a076e6f206c75636b30013a0b0899a0b8d90610c0d4fe19120410012001200130014001520b0899a0b8d90610a8869737');
INSERT INTO public.live_operations VALUES (7, 't5', 0, '\x0a6208044001520b0899a0b8d90610c0d4fe19621c10043a0b0899a0b8d90610c0d4fe19420b0899a0b8d90610a88697376a1c10023a0b0899a0b8d90610a88697374a0b08a9bcb8d90610a886973772130801120b0899a0b8d90610c0d4fe192001480212021001120d0a0922737461727465642218011801200128053001');
INSERT INTO public.live_operations VALUES (18, NULL, 1, '\x0a63080110011a210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610f888b93b220c08bdb6b8d90610f9e1e7b9014001520b0899a0b8d90610c0d4fe19621a10011a076e6f206c75636b30013a0b0899a0b8d90610c0d4fe19b00101120410012001200130014001520b0899a0b8d90610f888b93b');
INSERT INTO public.live_operations VALUES (20, 't13', 0, '\x0a8f0208034001520b0899a0b8d90610c0d4fe19621c10023a0b0899a0b8d90610c0d4fe194a0b08a9bcb8d90610c0d4fe19723b0801120b0899a0b8d90610c0d4fe1920013a2674686520726f6c6c6f7574207761732063616e63656c6c656420627920626f6f74737472617048027a6c0a0943616e63656c6c6564122674686520726f6c6c6f7574207761732063616e63656c6c656420627920626f6f7473747261701a0b0899a0b8d90610a8869737222a0a0a4e6f7453746f70706564120f746865206a6f6220676f6573206f6e1a0b0899a0b8d90610c89f8a3c82010943616e63656c6c65648a012674686520726f6c6c6f7574207761732063616e63656c6c656420627920626f6f747374726170120d0a092273746172746564221801200128073001');
INSERT INTO public.live_operations VALUES (25, 't16', 0, '\x0a4408024001520b0899a0b8d90610f888b93b621c10023a0b0899a0b8d90610f888b93b4a0b08a9bcb8d90610f888b93b72130801120b0899a0b8d90610f888b93b20014802120d0a09227374617274656422180120013001');
INSERT INTO public.live_operations VALUES (12, 'host', 0, '\x0a5308024001520b0899a0b8d90610c0d4fe19622b10021a0d72756e6e696e672073657276653a0b0899a0b8d90610c0d4fe194a0b08a9bcb8d90610c0d4fe1972130801120b0899a0b8d90610c0d4fe19200148021202180120013001');
INSERT INTO public.operations VALUES (2, 'succeeded', '9f2fe2cb-d189-4ef1-a983-798efe74589b', 't0', NULL, '{"team": "db"}', '2026-12-25 06:41:29.017042+00', '\x0a11120f720d0a05686f6f6b73120466696e65120a0a047465616d120264621a09626f6f747374726170');
INSERT INTO public.operations VALUES (3, 'failed', '499b261b-595e-414f-8677-d245f75e1adb', 't1', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a271221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b320208011a09626f6f747374726170');
INSERT INTO public.operations VALUES (4, 'backing-off', '89ddf9a3-30ce-4b6f-b486-d2a78da8890f', 't2', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a301221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b2a040880f5243205120308901c1a09626f6f747374726170');
INSERT INTO public.operations VALUES (5, 'running', 'b9a3f65b-07a8-4daf-9f3c-f4c73b5ea56d', 't3', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a11120f720d0a05686f6f6b73120468616e671a09626f6f747374726170');
INSERT INTO public.operations VALUES (6, 'stopping', '324b6bd6-e591-4715-b6c1-60e8cf991357', 't4', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a18121672140a05686f6f6b73120b756e73746f707061626c651a09626f6f747374726170');
INSERT INTO public.operations VALUES (7, 'finalizing', 'd5e24c06-43d4-48c4-91ba-94bd10e62aa8', 't5', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a22120f720d0a05686f6f6b73120466696e651a0f720d0a05686f6f6b73120468616e671a09626f6f747374726170');
INSERT INTO public.operations VALUES (8, 'cancelled', '39dd90d5-7399-414f-aa44-53dfa6813726', 't6', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a11120f720d0a05686f6f6b73120466696e651a09626f6f747374726170');
INSERT INTO public.operations VALUES (9, 'paused', '5fb58391-4e71-4ffd-a563-cec1b68a26ac', 't6', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a11120f720d0a05686f6f6b73120466696e651a09626f6f747374726170');
INSERT INTO public.operations VALUES (10, 'permit', '42bc8e50-1be6-4437-83bc-7fa8f67f8d4b', 't7', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a09120762050a0308901c1a09626f6f747374726170');
INSERT INTO public.operations VALUES (11, 'retire', 'ecdf0d94-14fa-4711-bb58-6650b134330e', 'retired', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a0412026a001a09626f6f747374726170');
INSERT INTO public.operations VALUES (12, 'command', 'd2123dcc-ba9b-4645-8e67-16598d9bbe25', 'host', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a10120e5a0c0a05736572766512036e6f771a09626f6f747374726170');
INSERT INTO public.operations VALUES (13, 'frozen', 'ccff6a79-c99a-4510-9b86-54022d8fbf82', 'machine', NULL, NULL, '2026-12-25 06:41:29.017042+00', '\x0a9b01120b8201080a0473686f7010021213ca01100a0e0a076c656176696e6712037965731205e20102101e1203a201001205b20102080212059a01020802120dda010a0a066170703d6462180012058a0102080112339201300a2e0a066465706c6f79120d65726173655f646576696365731a150a130a0670617373657312091100000000000000401203ba01001203c201001a03aa01001a03d201001a09626f6f747374726170');
INSERT INTO public.operations VALUES (14, 'succeeded-t8', '3282c9e3-b606-4a2e-bba8-61f4aadc8f87', 't8', 'succeeded', NULL, '2026-12-25 06:41:29.032186+00', '\x0a11120f720d0a05686f6f6b73120466696e651a09626f6f7473747261702209737563636565646564280138016001');
INSERT INTO public.operations VALUES (15, 'failed-t9', '9dad04b0-050b-4751-b427-f3a5c4781c7a', 't9', 'failed', NULL, '2026-12-25 06:41:29.032186+00', '\x0a271221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b320208011a09626f6f74737472617022066661696c6564280138016001');
INSERT INTO public.operations VALUES (16, 'running-t12', '86a2aeb7-3b3e-47d4-a946-799281278b8e', 't12', 'running', NULL, '2026-12-25 06:41:29.032186+00', '\x0a11120f720d0a05686f6f6b73120468616e671a09626f6f747374726170220772756e6e696e67280138016001');
INSERT INTO public.operations VALUES (17, 'pending-t15', '90ff9e0f-e967-41c9-a934-ee814a464fe1', 't15', 'pending', NULL, '2026-12-25 06:41:29.032186+00', '\x0a11120f720d0a05686f6f6b73120466696e651a09626f6f747374726170220770656e64696e67280138016001');
INSERT INTO public.operations VALUES (18, 'halted-t10', '747c9b71-8fc6-42de-8bc8-7cb72f799ca8', 't10', 'halted', NULL, '2026-12-25 06:41:29.032186+00', '\x0a2a1221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b3205120308901c1a09626f6f747374726170220668616c74656428013202723038016001');
INSERT INTO public.operations VALUES (19, 'halted-t11', '9193fc7e-580f-4584-914a-2a923978147d', 't11', 'halted', NULL, '2026-12-25 06:41:29.032186+00', '\x0a2a1221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b3205120308901c1a09626f6f747374726170220668616c74656428013202723138016001');
INSERT INTO public.operations VALUES (20, 'stopping-t13', '10f5d2ea-fb20-4b29-bea8-ada37573c34b', 't13', 'stopping', NULL, '2026-12-25 06:41:29.032186+00', '\x0a18121672140a05686f6f6b73120b756e73746f707061626c651a09626f6f747374726170220873746f7070696e67280138016001');
INSERT INTO public.operations VALUES (21, 'preparing-t14', '4f347890-c47d-4f4c-99a1-197bc0892d2f', 't14', 'preparing', NULL, '2026-12-25 06:41:29.032186+00', '\x0a11120f720d0a05686f6f6b73120466696e651a09626f6f7473747261702209707265706172696e67280138016001');
INSERT INTO public.operations VALUES (22, 'cancelled-t15', '1027af8a-ecaf-4474-b77e-6dfd44cb53f2', 't15', 'cancelled', NULL, '2026-12-25 06:41:29.032186+00', '\x0a11120f720d0a05686f6f6b73120466696e651a09626f6f747374726170220963616e63656c6c6564280138016001');
INSERT INTO public.operations VALUES (23, 'preparing-prepare-t14', 'dd999869-82b4-44f4-b3a6-79ae50527a77', 't14', 'preparing', NULL, '2026-12-25 06:41:29.032186+00', '\x0a13120f720d0a05686f6f6b73120468616e6738001a09626f6f7473747261702209707265706172696e67280238016001');
INSERT INTO public.operations VALUES (24, 'standing-host-q5mnshtxuu', '744ca9a6-19da-4369-b5ef-a9774b4ef900', 'host', 'standing', NULL, '2026-12-25 06:41:29.032186+00', '\x0a1812167a142a120a0d766d2e7377617070696e6573731201311a09626f6f74737472617022087374616e64696e67280138016001');
INSERT INTO public.operations VALUES (25, 'cure-t16-zgcojy55ah', '50675173-2dd9-4989-ae1a-7e02eb74901a', 't16', NULL, NULL, '2026-12-25 06:41:29.124667+00', '\x0a11120f720d0a05686f6f6b73120468616e671a0b72656d6564792f637572654204637572656001');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (3, 1, 1, 'QTL6MT2HSAES6LF53KTVZZWVCP', 0, '2026-12-25 06:41:29.077937+00', 'running fail
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (2, 2, 1, 'LN6JT2FPEGKHI4FMWJ3SQV2A4B', 0, '2026-12-25 06:41:29.081322+00', 'running fine
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (6, 3, 1, 'MSO3CH4MFAROZING2UXRQAUXRK', 0, '2026-12-25 06:41:29.085966+00', 'running unstoppable
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (14, 4, 1, '47SWAIEFUUUHK2K7TG2GRCRWUV', 0, '2026-12-25 06:41:29.104635+00', 'running fine
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (7, 5, 1, 'DIMI62UQ7ID5MFIXKCCNYRW5HJ', 0, '2026-12-25 06:41:29.105302+00', 'running fine
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (4, 6, 1, 'ZD2FEGZJNDCUBVSBXUMIRZWBUB', 0, '2026-12-25 06:41:29.108355+00', 'running fail
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (15, 7, 1, 'TIGMIG4PRBPYOKBJGM5IYGFFWM', 0, '2026-12-25 06:41:29.122546+00', 'running fail
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (18, 8, 1, 'POVDQ4Y3VF7MSSXVOIPV2BZXOJ', 0, '2026-12-25 06:41:29.12291+00', 'running fail
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (20, 9, 1, 'HKFBL5DAOJ34ZIOHFPP7ZZIKDF', 0, '2026-12-25 06:41:29.123055+00', 'running unstoppable
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (12, 10, 1, 'd2123dccba9b46458e6716598d9bbe25-0-0', 8, '2026-12-25 06:41:29.244394+00', 'serving
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (5, 11, 1, 'JOLGQBEH7VXFEI4KWDZFKBFJ26', 0, '2026-12-25 06:41:29.259276+00', 'running hang
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (23, 12, 1, '4TDP7HIGCM6Y4AUW3A6BNC7QH4', 0, '2026-12-25 06:41:29.260972+00', 'running hang
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (16, 13, 1, '5PGZ7ENPLSFZOJ43JLPXRAIHYX', 0, '2026-12-25 06:41:29.261955+00', 'running hang
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (7, 14, 1, '5WKVWRKGX7IEMBWQU43VIMNQPS', 0, '2026-12-25 06:41:29.321193+00', 'running hang
');
INSERT INTO public.output OVERRIDING SYSTEM VALUE VALUES (25, 15, 1, 'GT5TPNZXFVAFJUDJ2RPFOTOHBH', 0, '2026-12-25 06:41:29.326933+00', 'running hang
');
INSERT INTO public.records VALUES ('Credential', 'bootstrap', '\x0a09626f6f74737472617012230a09626f6f74737472617010033a0c0893a0b8d90610c88ee3b602420675706b6565701a2097999f19d200b9f730076e1315ae78b322ed3f14cab09d1fb645006912c861c8');
INSERT INTO public.records VALUES ('Target', 't6', '\x0a027436122438323335386365312d313530662d343238392d626534392d6333613235323663336335311a0a0a047261636b1202723020012a1036333561616433663430386163313036320c0898a0b8d9061088feddf8023a0c0898a0b8d9061088feddf80242004a020801');
INSERT INTO public.records VALUES ('Target', 't11', '\x0a03743131122437346164653935382d323861392d346636302d386538642d6464636264373463663032391a0a0a047261636b1202723120012a1038386563316365653962636162333162320c0898a0b8d9061098bba8fe023a0c0898a0b8d9061098bba8fe0242004a020801');
INSERT INTO public.records VALUES ('Target', 't14', '\x0a03743134122464313537393236342d366334342d346135392d386534342d6433623738613732356261631a0a0a047261636b1202723020012a1038383532623863383263323934343264320c0898a0b8d90610d0b28081033a0c0898a0b8d90610d0b280810342004a020801');
INSERT INTO public.records VALUES ('Target', 't15', '\x0a03743135122463316362633534302d353930382d343137322d396266322d3333643930646361663565371a0a0a047261636b1202723120012a1033323038353263656133626361376564320c0898a0b8d906109885b181033a0c0898a0b8d906109885b1810342004a020801');
INSERT INTO public.records VALUES ('AgentSession', 'host', '\x0a04686f7374122439363063333430662d623363342d343963322d626632662d3438663836333635353835381a1a34564e514353495546543259585043554456575556375856425522650a04686f7374121a36325a463344504e4c37425758504c594835343752544a4342501a1a495036555333325333465037564e554950504a44335a50344b36221a33504c4b35483542494e425037545041364957455654435952452a02766d3205646576656c');
INSERT INTO public.records VALUES ('Source', 'replica/vm-ddmzfqd25a', '\x0a157265706c6963612f766d2d64646d7a667164323561120c08b6a0b8d90610c8abd6c203');
INSERT INTO public.records VALUES ('Backend', 'ring', '\x0a0472696e67122462666134393531352d323233392d343463332d396666312d61666363393064653437396520012a1036623062643764353139323238303430320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421d521b0a12687474703a2f2f3132372e302e302e313a311205746f6b656e4a83030aa7010a09417661696c61626c65120546616c73651a0d4d697373696e6753656372657422756e6f206e6f64652067697665732074686520636c75737465722773206d656d626572733a207365637265742022746f6b656e222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72792801320b0899a0b8d90610c894c71b0aa5010a0844656772616465641204547275651a0d4d697373696e6753656372657422756e6f206e6f64652067697665732074686520636c75737465722773206d656d626572733a207365637265742022746f6b656e222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72792801320b0899a0b8d90610c894c71b0a2f0a0b50726f6772657373696e67120546616c73651a0a417345787065637465642801320b0899a0b8d90610c894c71b');
INSERT INTO public.records VALUES ('Backend', 'hooks', '\x0a05686f6f6b73122466323634666462332d363764642d346238612d613536322d31383164636633383062633720012a1036356235306164663266346233303636320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421b72190a12687474703a2f2f3132372e302e302e313a312a036b65794a00');
INSERT INTO public.records VALUES ('Backend', 'metrics', '\x0a076d657472696373122437326632386636652d343565352d346439372d396566632d62346332306165643235373020012a1034323130356337383437313463386430320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421d6a1b0a12687474703a2f2f3132372e302e302e313a311205746f6b656e4a00');
INSERT INTO public.records VALUES ('Target', 'machine', '\x0a076d616368696e65122438383532363633352d336662632d346234332d393635302d6437376563643364623538611a0b0a03656e76120470726f6420012a1034396361343232353963303763383361320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008424e0a1a0a12687474703a2f2f3132372e302e302e313a31120472696e6712120a07636c757374657212076d616368696e651a120a056d6574616c12076d616368696e6518022a0863393838643235304a0f0803120b0899a0b8d90610d0949008');
INSERT INTO public.records VALUES ('Budget', 'racks', '\x0a057261636b73122436386664393863352d366433302d346161312d393833622d38643530643839396162393620012a1037653132623061613339626265336231320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421a0a047261636b12047261636b1a0431303025220232303202083c4a00');
INSERT INTO public.records VALUES ('Window', 'nights', '\x0a066e6967687473122461376231663365322d666665372d343466642d616433652d31343633303662613636663920012a1035666634633936323036336162346631320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008422e0a08656e763d70726f64120d4575726f70652f4265726c696e1a130a034d6f6e120532323a30301a0530343a30304a00');
INSERT INTO public.records VALUES ('Freeze', 'launch', '\x0a066c61756e6368122433653838613436612d653637632d343462652d393737322d32646232363961393062636320012a1030326339666134346436633739396635320b0899a0b8d90610d09490083a0b0899a0b8d90610d094900842140a08656e763d70726f6422066c61756e636830014a00');
INSERT INTO public.records VALUES ('Gate', 'quiet', '\x0a057175696574122433643035303662332d303064322d343034622d613332342d32366532343834663463343220012a1066643862323138643534353338633863320b0899a0b8d90610d09490083a0b0899a0b8d90610d094900842200a08656e763d70726f6412076d6574726963731a02757021000000000000f03f4a8001220b0899a0b8d906109eb7c4162a0b08c6a0b8d906109eb7c4163262746865207175657279206661696c65643a207365637265742022746f6b656e222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72793801');
INSERT INTO public.records VALUES ('Backend', 'cluster', '\x0a07636c7573746572122437383963363033322d356166362d343435622d393066642d31623237336163313133313620012a1034323665656139656538376463646636320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008422c1a180a047261636b12106578616d706c652e636f6d2f7261636b62100a0a6b756265636f6e6669671a0208144ac3020a87010a09417661696c61626c65120546616c73651a0d4d697373696e67536563726574225573656372657420226b756265636f6e666967222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72792801320b0899a0b8d90610d888f4160a85010a0844656772616465641204547275651a0d4d697373696e67536563726574225573656372657420226b756265636f6e666967222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72792801320b0899a0b8d90610d888f4160a2f0a0b50726f6772657373696e67120546616c73651a0a417345787065637465642801320b0899a0b8d90610d888f416');
INSERT INTO public.records VALUES ('Backend', 'metal', '\x0a056d6574616c122433636438633464332d663438382d343432382d626130342d39366232323261663463393920012a1065623936343835343935616262633939320b0899a0b8d90610d09490083a0b0899a0b8d90610d094900842255a230a12687474703a2f2f3132372e302e302e313a311a0d0a0175120870617373776f72644abf020a85010a09417661696c61626c65120546616c73651a0d4d697373696e675365637265742253736563726574202270617373776f7264222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72792801320b0899a0b8d90610d888f4160a83010a0844656772616465641204547275651a0d4d697373696e675365637265742253736563726574202270617373776f7264222063616e6e6f7420626520726561642066726f6d20746865207365637265747320666f6c6465723a206e6f20737563682066696c65206f72206469726563746f72792801320b0899a0b8d90610d888f4160a2f0a0b50726f6772657373696e67120546616c73651a0a417345787065637465642801320b0899a0b8d90610d888f416');
INSERT INTO public.records VALUES ('Target', 't8', '\x0a027438122431323631326638622d346436612d346362332d623333332d3535306239643561633665351a0a0a047261636b1202723020012a1063313039303162623036333434396637320c0898a0b8d90610c8c4fffa023a0c0898a0b8d90610c8c4fffa0242004a020801');
INSERT INTO public.records VALUES ('Target', 't0', '\x0a027430122432353938333631312d363435632d343335312d383134312d37333261353361346535646520012a1037653966323038316631316632653130320c0893a0b8d9061090f5dcd4023a0c0893a0b8d9061090f5dcd40242004a020801');
INSERT INTO public.records VALUES ('Target', 't16', '\x0a03743136122437306165303436382d336131642d346532372d396564302d6661663338346631313638631a0a0a047261636b1202723020012a1065643362626636643264653264613536320c0898a0b8d90610e0efd981033a0c0898a0b8d90610e0efd9810342004a7908011801222f0a13637572652d7431362d7a67636f6a7935356168120b72656d6564792f637572651a0b0899a0b8d90610f888b93b3a420a045369636b1204547275651a085265706f72746564320b0899a0b8d90610f888b93b3a1063616c6c65722f626f6f747374726170420b08a9bcb8d90610f888b93b');
INSERT INTO public.records VALUES ('Target', 't3', '\x0a027433122461313163333031662d356639302d343566662d623431622d6137626536303061366632311a0a0a047261636b1202723120012a1065343361666261653764363533613163320c0898a0b8d90610b0d1b3f7023a0c0898a0b8d90610b0d1b3f70242004a270801180122210a0772756e6e696e671209626f6f7473747261701a0b0899a0b8d90610c0d4fe19');
INSERT INTO public.records VALUES ('Target', 't4', '\x0a027434122436373264326666612d623231612d346139342d383137392d3338383365646161316437661a0a0a047261636b1202723020012a1038353633336463373362316563343064320c0898a0b8d90610e8aef0f7023a0c0898a0b8d90610e8aef0f70242004a280801180122220a0873746f7070696e671209626f6f7473747261701a0b0899a0b8d90610c0d4fe19');
INSERT INTO public.records VALUES ('Target', 't5', '\x0a027435122434396338363831632d666630312d346430612d396663312d3539643834306132653638621a0a0a047261636b1202723120012a1066303931663332353537663364613563320c0898a0b8d90610b890a9f8023a0c0898a0b8d90610b890a9f80242004a2a0801180122240a0a66696e616c697a696e671209626f6f7473747261701a0b0899a0b8d90610c0d4fe19');
INSERT INTO public.records VALUES ('Target', 't7', '\x0a027437122461653832303732372d363165612d343465382d383933302d6362313863363435656238391a0a0a047261636b1202723120012a1030373964356132353730663561623764320c0898a0b8d90610c08db4f9023a0c0898a0b8d90610c08db4f90242004a260801180122200a067065726d69741209626f6f7473747261701a0b0899a0b8d90610c0d4fe19');
INSERT INTO public.records VALUES ('Target', 't2', '\x0a027432122436353439613132622d356632372d343665362d616361652d3961643462623964656232391a0a0a047261636b1202723020012a1035613361336161666462363538643266320c0898a0b8d90610c0dcf6f6023a0c0898a0b8d90610c0dcf6f60242004a500801180122250a0b6261636b696e672d6f66661209626f6f7473747261701a0b0899a0b8d90610c0d4fe19280132210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610a8869737');
INSERT INTO public.records VALUES ('Target', 'retired', '\x0a0772657469726564122435626264396633302d663936392d343065632d393532312d64386636646139366537636520012a1063343231356137613166396363663239320c0898a0b8d90610b0da8f82033a0c0898a0b8d90610b0da8f820342004a2e08038a010b0899a0b8d90610f09d851c92011b72657469726564206279206f7065726174696f6e2f726574697265');
INSERT INTO public.records VALUES ('Target', 't1', '\x0a027431122462323764633239662d313733322d346434302d383839622d3535666461316264383437391a0a0a047261636b1202723120012a1064393465363166633563343063616161320c0898a0b8d906108095fff4023a0c0898a0b8d906108095fff40242004a4b0801180122200a066661696c65641209626f6f7473747261701a0b0899a0b8d90610c0d4fe19280132210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d9061090cab028');
INSERT INTO public.records VALUES ('Override', 'urgent', '\x0a06757267656e74122433316661343864392d383839352d346138632d623133302d62353131623032373163393320012a1030613165346230323765336461393437320b0899a0b8d90610d09490083a0b0899a0b8d90610d094900842290a08656e763d70726f64120d77696e646f772f6e69676874731a06757267656e7422060880c794950f4a00');
INSERT INTO public.records VALUES ('Target', 't9', '\x0a027439122462656136393164302d653339312d343331352d396539642d3637623365666334366633631a0a0a047261636b1202723120012a1032346636353164303364353430326333320c0898a0b8d9061088efd6fc023a0c0898a0b8d9061088efd6fc0242004a4e0801180122230a096661696c65642d74391209626f6f7473747261701a0b0899a0b8d90610c0d4fe19280132210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610889c9a3e');
INSERT INTO public.records VALUES ('Rollout', 'stopping', '\x0a0873746f7070696e67122434343463613932312d656533342d343234642d613761642d31613261343130316435373520012a1061373037343937393263386330623864320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421f12037431331a18121672140a05686f6f6b73120b756e73746f707061626c654a4d08053a0b0899a0b8d9061090bdac0f520943616e63656c6c65645a2674686520726f6c6c6f7574207761732063616e63656c6c656420627920626f6f7473747261706209626f6f747374726170');
INSERT INTO public.records VALUES ('AgentOrder', 'host', '\x0a04686f7374122439363063333430662d623363342d343963322d626632662d3438663836333635353835381a430a2464323132336463636261396234363435386536373136353938643962626532352d302d3010021a07636f6d6d616e6420012a0e5a0c0a05736572766512036e6f77221a36325a463344504e4c37425758504c594835343752544a4342502a1108011a0d72756e6e696e67207365727665');
INSERT INTO public.records VALUES ('Rollout', 'running', '\x0a0772756e6e696e67122433633561366633302d313461382d346337352d393330362d35613861393464393830363220012a1032363931646438653930356334616165320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421e12037431321a11120f720d0a05686f6f6b73120468616e675a040880af1a4a2708033a0b0899a0b8d9061090bdac0f4a0b0899cfd2d90610d09490086209626f6f747374726170');
INSERT INTO public.records VALUES ('Rollout', 'pending', '\x0a0770656e64696e67122436653663666139342d343535322d343632302d623833332d64663336656366633465346420012a1038303833356631366634356265346534320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008422312037431351a11120f720d0a05686f6f6b73120466696e654a090a0772756e6e696e674a3808013a0b0899a0b8d9061090bdac0f5a1c697420776169747320666f7220726f6c6c6f75742f72756e6e696e676209626f6f747374726170');
INSERT INTO public.records VALUES ('Rollout', 'standing', '\x0a087374616e64696e67122431623364373330352d326231632d343536652d613638392d61613166356432613163343120012a1065643539306363373738343835383634320b0899a0b8d90610d09490083a0b0899a0b8d90610d094900842250a07726f6c653d64621a1812167a142a120a0d766d2e7377617070696e65737312013160014a1a08033a0b0899a0b8d9061090bdac0f6209626f6f747374726170');
INSERT INTO public.records VALUES ('Rollout', 'failed', '\x0a066661696c6564122433393334666231392d343363392d346366372d626166312d35383036333166363962336520012a1031656136663433633638396133373131320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008422d120274391a271221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b320208014aff02080712060801280140011a1530206f66203120646f6e652c2031206661696c6564222c0a094a6f624661696c6564121973746570735b305d20776562686f6f6b3a206e6f206c75636b1801220274392a450a09417661696c61626c65120546616c73651a0d546172676574734661696c6564221530206f66203120646f6e652c2031206661696c6564320b0899a0b8d90610d09490082a2d0a0b50726f6772657373696e67120546616c73651a0a41734578706563746564320b0899a0b8d90610889c9a3e2a560a0844656772616465641204547275651a094a6f624661696c6564222c31206f662031207461726765743a2074393a2073746570735b305d20776562686f6f6b3a206e6f206c75636b320b0899a0b8d90610889c9a3e3a0b0899a0b8d9061090bdac0f420b0899a0b8d90610889c9a3e520d546172676574734661696c65645a2c31206f662031207461726765743a2074393a2073746570735b305d20776562686f6f6b3a206e6f206c75636b6209626f6f747374726170');
INSERT INTO public.records VALUES ('Target', 't10', '\x0a03743130122438386661646264622d623939392d343433372d393838392d3136653661313937623663351a0a0a047261636b1202723020012a1030636636313835646338613262663966320c0898a0b8d90610b0f0eafd023a0c0898a0b8d90610b0f0eafd0242004a4f0801180122240a0a68616c7465642d7431301209626f6f7473747261701a0b0899a0b8d90610c0d4fe19280132210a094a6f624661696c656412076e6f206c75636b1a0b0899a0b8d90610f888b93b');
INSERT INTO public.records VALUES ('Rollout', 'preparing', '\x0a09707265706172696e67122466333365306535642d396262612d343633372d626433332d66306465663436653036613220012a1063323437323331373232366430303935320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008422912037431341a11120f720d0a05686f6f6b73120466696e65520f720d0a05686f6f6b73120468616e674a3608023a0b0899a0b8d9061090bdac0f5a1a69742066697273742070726570617265732031207461726765746209626f6f747374726170');
INSERT INTO public.records VALUES ('Remedy', 'cure', '\x0a0463757265122464633131613730652d663137342d346264342d623133662d31663139313535346138363920012a1061663365343163643233343335623262320b0899a0b8d90610d09490083a0b0899a0b8d90610d094900842270a047261636b120c0a045369636b1204547275651a11120f720d0a05686f6f6b73120468616e674aa80108101001322c0a09417661696c61626c651204547275651a0a417345787065637465642801320b0899a0b8d9061090bdac0f322c0a084465677261646564120546616c73651a0a417345787065637465642801320b0899a0b8d9061090bdac0f32460a0b50726f6772657373696e671204547275651a084166666563746564221831206f6620313620746172676574732061666665637465642801320b0899a0b8d90610f888b93b');
INSERT INTO public.records VALUES ('Schedule', 'leap', '\x0a046c656170122462396338643839362d643265382d343533642d623636622d66326539386662653930636620012a1031333733366261393738393438343730320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421f0a0a3020302032392032202a1a110a08656e763d70726f641a0512038201004aa0010a060880d197eb063a2c0a09417661696c61626c651204547275651a0a417345787065637465642801320b0899a0b8d9061090bdac0f3a2c0a084465677261646564120546616c73651a0a417345787065637465642801320b0899a0b8d9061090bdac0f3a2f0a0b50726f6772657373696e67120546616c73651a0a417345787065637465642801320b0899a0b8d9061090bdac0f4209626f6f747374726170');
INSERT INTO public.records VALUES ('HostReport', 'host', '\x0a04686f7374122439363063333430662d623363342d343963322d626632662d3438663836333635353835381a82020a2431623364373330352d326231632d343536652d613638392d61613166356432613163343112d9010ad4010a2431623364373330352d326231632d343536652d613638392d61613166356432613163343110011a550a12486f73745365747570417661696c61626c65120546616c73651a0c486f737453657475704f6666222a746865206167656e7420776173207374617274656420776974686f7574202d2d686f73742d73657475701a530a11486f7374536574757044656772616465641204547275651a0c486f737453657475704f6666222a746865206167656e7420776173207374617274656420776974686f7574202d2d686f73742d73657475701801');
INSERT INTO public.records VALUES ('Notifier', 'pager', '\x0a057061676572122436373133336162622d613264322d343563302d393838332d62346132373333633135336420012a1034386339633661353165626263663535320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008420f0a05686f6f6b731201012a0308901c4a8f010825322c0a09417661696c61626c651204547275651a0a417345787065637465642801320b0899a0b8d9061080f4c115322c0a084465677261646564120546616c73651a0a417345787065637465642801320b0899a0b8d9061080f4c115322f0a0b50726f6772657373696e67120546616c73651a0a417345787065637465642801320b0899a0b8d9061080f4c115');
INSERT INTO public.records VALUES ('Rollout', 'cancelled', '\x0a0963616e63656c6c6564122466613338666532362d363661622d346639382d386531612d65333964393833333464323920012a1065666564393631316232636361393663320b0899a0b8d90610d09490083a0b0899a0b8d90610d0949008421812037431351a11120f720d0a05686f6f6b73120466696e654a9b0208081204080130011a1830206f66203120646f6e652c20312063616e63656c6c65642a440a09417661696c61626c65120546616c73651a0943616e63656c6c6564221830206f66203120646f6e652c20312063616e63656c6c6564320b0899a0b8d90610d09490082a2d0a0b50726f6772657373696e67120546616c73651a0a41734578706563746564320b0899a0b8d90610d888f4162a2a0a084465677261646564120546616c73651a0a41734578706563746564320b0899a0b8d90610d09490083a0b0899a0b8d9061090bdac0f420b0899a0b8d90610d888f416520943616e63656c6c65645a2674686520726f6c6c6f7574207761732063616e63656c6c656420627920626f6f7473747261706209626f6f747374726170');
INSERT INTO public.records VALUES ('Target', 'host', '\x0a04686f7374122439363063333430662d623363342d343963322d626632662d3438663836333635353835381a0a0a04726f6c651202646220012a1037663761633665303363353034383830320c0898a0b8d90610b0da8f82033a0c0898a0b8d90610b0da8f820342004a93030801180122210a07636f6d6d616e641209626f6f7473747261701a0b0899a0b8d90610c0d4fe193a470a0e4167656e74417661696c61626c651204547275651a0a41734578706563746564320c0898a0b8d90610c8abd6c2033a157265706c6963612f766d2d64646d7a6671643235613a760a12486f73745365747570417661696c61626c65120546616c73651a0c486f737453657475704f6666222a746865206167656e7420776173207374617274656420776974686f7574202d2d686f73742d73657475702801320b0899a0b8d9061080f4c1153a10726f6c6c6f75742f7374616e64696e673a740a11486f7374536574757044656772616465641204547275651a0c486f737453657475704f6666222a746865206167656e7420776173207374617274656420776974686f7574202d2d686f73742d73657475702801320b0899a0b8d9061080f4c1153a10726f6c6c6f75742f7374616e64696e6752330801120c0898a0b8d90610c8abd6c2031a1a33504c4b35483542494e425037545041364957455654435952452205646576656c');
INSERT INTO public.records VALUES ('Target', 't12', '\x0a03743132122464306430306531312d333666372d343064312d386138322d3266396332383637626436351a0a0a047261636b1202723020012a1066353462316261346630346631653863320c0898a0b8d90610b8d0d5fe023a0c0898a0b8d90610b8d0d5fe0242004a2b0801180122250a0b72756e6e696e672d7431321209626f6f7473747261701a0b0899a0b8d90610c0d4fe19');
INSERT INTO public.records VALUES ('Target', 't13', '\x0a03743133122430636661333165392d333065352d343133622d626132632d6536633937376432353661371a0a0a047261636b1202723120012a1035393032346136326331326562343630320c0898a0b8d90610a8ffcf80033a0c0898a0b8d90610a8ffcf800342004a2c0801180122260a0c73746f7070696e672d7431331209626f6f7473747261701a0b0899a0b8d90610c0d4fe19');
INSERT INTO public.records VALUES ('StepHistory', 'retire/', '\x0a077265746972652f120510b0c986021801');
INSERT INTO public.records VALUES ('Rollout', 'succeeded', '\x0a09737563636565646564122464336534353631312d363330342d346233652d613732382d32393262366238313262313820012a1064666430366337636231343737653232320b0899a0b8d90610d09490083a0b0899a0b8d90610d09490084217120274381a11120f720d0a05686f6f6b73120466696e654ace0108061204080110011a0b31206f66203120646f6e652a370a09417661696c61626c651204547275651a0a41734578706563746564220b31206f66203120646f6e65320b0899a0b8d90610f8c6e6332a2d0a0b50726f6772657373696e67120546616c73651a0a41734578706563746564320b0899a0b8d90610f8c6e6332a2a0a084465677261646564120546616c73651a0a41734578706563746564320b0899a0b8d90610d09490083a0b0899a0b8d9061090bdac0f420b0899a0b8d90610f8c6e6336209626f6f747374726170');
INSERT INTO public.records VALUES ('Rollout', 'halted', '\x0a0668616c746564122433373161626461622d396361662d343835372d383865312d38306639313963326562323120012a1038396633653339623166616135346166320b0899a0b8d90610d09490083a0b0899a0b8d90610d09490084244120374313012037431311a2a1221721f0a05686f6f6b7312046661696c1a100a05636175736512076e6f206c75636b3205120308901c2a0131320308901c3a047261636b4a4e08043a0b0899a0b8d9061090bdac0f5a326e6f206e657720746172676574207374617274733a2031206f66203220746172676574733a207431303a206e6f206c75636b6209626f6f747374726170');
INSERT INTO public.records VALUES ('StepHistory', 'webhook/fine', '\x0a0c776562686f6f6b2f66696e65120510a8b3e5181803');
INSERT INTO public.records VALUES ('RemedyCase', 'cure/t16', '\x0a08637572652f743136122464633131613730652d663137342d346264342d623133662d3166313931353534613836391a2437306165303436382d336131642d346532372d396564302d66616633383466313136386322040a0018012a13637572652d7431362d7a67636f6a7935356168320b0899a0b8d90610f888b93b');
INSERT INTO public.records VALUES ('Target', 'repeated', '\x0a087265706561746564122430663565393230612d623665302d343966332d393133612d31623066643763393164386220012a1032666166366462343438666561633462320b0899a0b8d90610889c9a3e3a0b0899a0b8d90610889c9a3e42004a020801');
INSERT INTO public.records VALUES ('Credential', 'kept', '\x0a046b65707412290a046b65707410021a077261636b3d72313a0b0899a0b8d90610d09ad4444209626f6f7473747261701a20407836b19a8b233b07b441606cfc1f91be6e2dad191012b300cfc6cac5f1b4bc');
INSERT INTO public.replies VALUES ('bootstrap kept', '2026-12-25 06:41:29.130453+00', '\x8b44a9f04d8a16c86cc4bf802bf51036fb2bbaecaf54b42a28b477217a2cea39', '\x0a087265706561746564122430663565393230612d623665302d343966332d393133612d31623066643763393164386220012a1032666166366462343438666561633462320b0899a0b8d90610889c9a3e3a0b0899a0b8d90610889c9a3e42004a8f0108013a2c0a09417661696c61626c651204547275651a0a417345787065637465642801320b0899a0b8d90610889c9a3e3a2f0a0b50726f6772657373696e67120546616c73651a0a417345787065637465642801320b0899a0b8d90610889c9a3e3a2c0a084465677261646564120546616c73651a0a417345787065637465642801320b0899a0b8d90610889c9a3e');
INSERT INTO public.schema_migrations VALUES (1, false);
INSERT INTO public.tombstones VALUES ('Operation', 'buried');
SELECT pg_catalog.setval('public.output_id_seq', 15, true);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (operation_id, number);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.finished_operations
    ADD CONSTRAINT finished_operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.head
    ADD CONSTRAINT head_pkey PRIMARY KEY (single);
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (revision);
ALTER TABLE ONLY public.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (single);
ALTER TABLE ONLY public.live_operations
    ADD CONSTRAINT live_operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_name_key UNIQUE (name);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.output
    ADD CONSTRAINT output_operation_id_stream_position_key UNIQUE (operation_id, stream, "position");
ALTER TABLE ONLY public.output
    ADD CONSTRAINT output_pkey PRIMARY KEY (operation_id, id);
ALTER TABLE ONLY public.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY public.replies
    ADD CONSTRAINT replies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.tombstones
    ADD CONSTRAINT tombstones_pkey PRIMARY KEY (kind, name);
CREATE INDEX events_by_name ON public.events USING btree (name);
CREATE INDEX events_by_rollout ON public.events USING btree (rollout, id) WHERE (rollout <> ''::text);
CREATE INDEX events_by_target ON public.events USING btree (target);
CREATE INDEX finished_operations_by_age ON public.finished_operations USING btree (end_time);
CREATE INDEX finished_operations_by_state ON public.finished_operations USING btree (state, id) WHERE (state <> 'SUCCEEDED'::text);
CREATE UNIQUE INDEX one_attempt_per_target ON public.live_operations USING btree (busy_target) WHERE (busy_target IS NOT NULL);
CREATE INDEX operations_by_label ON public.operations USING gin (labels) WHERE (labels IS NOT NULL);
CREATE INDEX operations_by_rollout ON public.operations USING btree (rollout, id) WHERE (rollout IS NOT NULL);
CREATE INDEX operations_by_target ON public.operations USING btree (target, id);
CREATE INDEX replies_by_age ON public.replies USING btree ("time");
