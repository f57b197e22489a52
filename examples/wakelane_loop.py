"""An agent's loop for Wakelane, on the standard library of Python 3.8 or later. Copy this file beside your agent."""

import asyncio
import http.client
import json
import os
import random
import re
import secrets
import sys
import threading
import time
import traceback
import urllib.error
import urllib.request

WAIT_SECONDS = 20


class WakelaneError(Exception):
    """The server's refusal or, with the status 0, the lack of an answer."""

    def __init__(self, status, code, message):
        super().__init__(message)
        self.status, self.code = status, code
        self.may_pass = status == 0 or status >= 500 or code in ("unexpected_answer", "rate_limited", "key_paused")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn a POST into a GET, and take the key along."""

    def redirect_request(self, *_):
        return None


class Client:
    def __init__(self, url=None, key=None):
        self.url = (url or os.environ.get("WAKELANE_URL") or "http://127.0.0.1:8470").strip().rstrip("/")
        self.key = (key or os.environ["WAKELANE_KEY"]).strip()
        self._opener = urllib.request.build_opener(_NoRedirects)

    def call(self, method, path, body=None, idempotency_key=None, timeout=60):
        """Makes one request, such as call("POST", "/handoffs", {"to": "coder", "summary": "Build it"})."""
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/v1{path}", data, headers, method=method)
        try:
            with self._opener.open(request, timeout=timeout) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            try:
                error = json.load(refusal)["error"]
                code, message = error["code"], error["message"]
            except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError):
                code, message = "unexpected_answer", f"{self.url} answered {refusal.code}, but not as Wakelane does."
            raise WakelaneError(refusal.code, code, message) from None
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise WakelaneError(0, "unreachable", f"No answer from {self.url} ({type(error).__name__}).") from None


def work(client, handler, concurrency=1, stop=None, grace_seconds=5, lease_seconds=60):
    """Calls handler(piece, aborted) for each piece of the lane's work, until the Event `stop` is set or Ctrl-C is pressed."""
    stop = stop or threading.Event()
    slots = threading.Semaphore(concurrency)
    claims, fatal, lock = set(), [], threading.Lock()

    def take_work():
        while slots.acquire():
            claim = _Claim(client, lease_seconds)
            with lock:
                if stop.is_set():
                    return
                claims.add(claim)
            try:
                piece = claim.take(stop)
            except Exception as error:
                fatal.append(error)
                return stop.set()
            threading.Thread(target=serve, args=(claim, piece), daemon=True).start()

    def serve(claim, piece):
        try:
            if piece:
                claim.serve(handler, piece)
        finally:
            with lock:
                claims.discard(claim)
            slots.release()

    threading.Thread(target=take_work, daemon=True).start()
    try:
        while not stop.wait(0.2):
            pass
    except KeyboardInterrupt:
        stop.set()

    with lock:
        in_hand = list(claims)
    _wait_for(in_hand, 0 if fatal else grace_seconds)
    for claim in in_hand:
        claim.aborted.set()
    _wait_for(in_hand, 2)
    for claim in in_hand:
        claim.give_back()
    if fatal:
        raise fatal[0]


def _wait_for(claims, seconds):
    ends_at = time.monotonic() + seconds
    for claim in claims:
        if claim.has_piece:
            claim.over.wait(max(0, ends_at - time.monotonic()))


class _Claim:
    def __init__(self, client, lease_seconds):
        self.client, self.lease_seconds = client, lease_seconds
        self.id = "wrk_" + secrets.token_hex(16)
        self.has_piece = False
        self.aborted, self.over = threading.Event(), threading.Event()

    def take(self, stop):
        asking = {"claim_id": self.id, "wait": WAIT_SECONDS, "lease_seconds": self.lease_seconds}
        answer = _persist(lambda: self.client.call("POST", "/work", asking, timeout=WAIT_SECONDS + 15), stop)
        if stop.is_set():
            return self.give_back()
        self.has_piece = answer["piece"] is not None
        return answer["piece"]

    def serve(self, handler, piece):
        threading.Thread(target=self._keep, daemon=True).start()
        try:
            returned = handler(piece, self.aborted)
            ending = _result_of(piece, asyncio.run(returned) if asyncio.iscoroutine(returned) else returned)
            # A handler that was aborted may have returned early, with its work half done.
            self._finish({"ended": "stopped"} if self.aborted.is_set() else ending)
        except Exception:
            traceback.print_exc()
            self._finish({"ended": "stopped" if self.aborted.is_set() else "threw"})
        finally:
            self.over.set()

    def give_back(self):
        try:
            self.client.call("POST", f"/work/{self.id}/finish", {"ended": "stopped"}, timeout=2)
        except WakelaneError:
            pass  # The claim runs out by itself.

    def _finish(self, ending):
        _persist(lambda: self.client.call("POST", f"/work/{self.id}/finish", ending), self.over)

    def _keep(self):
        usual_wait = wait = min(WAIT_SECONDS, self.lease_seconds // 3)
        held_until = time.monotonic() + self.lease_seconds
        while not self.over.is_set() and (asked_at := time.monotonic()) < held_until:
            renewal = {"wait": wait, "lease_seconds": self.lease_seconds}
            timeout = min(wait + self.lease_seconds / 6, held_until - asked_at)
            try:
                stop = self.client.call("POST", f"/work/{self.id}/renew", renewal, timeout=timeout)["stop"]
            except WakelaneError as error:
                if not error.may_pass:
                    break
                # The next does not wait, so that we know of the new lease before the old one ends.
                wait = 0
                self.over.wait(0.5)
                continue
            if stop == "claim_lost":
                break
            held_until, wait = asked_at + self.lease_seconds, usual_wait
            if stop:
                self.aborted.set()
                self.over.wait(wait)
        self.aborted.set()
        self.over.set()


def _result_of(piece, returned):
    if isinstance(returned, str):
        return {"result": returned}
    fields = returned if isinstance(returned, dict) else {}
    # A lambda returns the answer to its last call, and a note too has `files` and an `outcome`.
    if returned in (None, {}) or ("thread_id" in fields and "result" not in fields):
        return {}
    ending = {name: fields[name] for name in ("result", "files", "outcome") if name in fields}
    is_ours = re.fullmatch("[a-z]+_[0-9a-f]{16,}", str(fields.get("id")))
    # It was meant as the answer, and the sender would be told that there is none.
    if piece["type"] == "handoff" and not ending and not is_ours:
        raise TypeError("A handler must return a str, a dict of result, files and outcome, or None. Use json.dumps for data.")
    return ending


def _persist(call, until):
    """Repeats a call through any outage. Returns None if the Event `until` is set first."""
    backoff = 0.1
    while not until.is_set():
        try:
            return call()
        except WakelaneError as error:
            if not error.may_pass:
                raise
            if backoff == 0.1:
                print(f"wakelane: {error} The loop keeps trying.", file=sys.stderr)
        until.wait(backoff * random.uniform(0.5, 1))
        backoff = min(backoff * 2, 5)
    return None
