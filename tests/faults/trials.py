"""One run with one fault, and the judgement of what came of it."""

import io
import json
import tempfile
from enum import Enum

from faults.recoveries import AFTERWARDS, may_recover
from PIL import Image

from support.simulations import stored_map


class Outcome(Enum):
    FAILED = "ended the run"  # only these are counted as planted faults
    NOT_REACHED = "had a place that the run did not come to"
    RECOVERED = "raised an exception that the product recovered from"
    ROOM_ENOUGH = "filled the disk, and the run needed no more room"
    TOO_LATE = "sent a signal that came only when the outputs were complete"
    WENT_ON = "failed an analysis in situ, and the simulation said so and went on"


class Trials:
    """The runs of one scenario. It first learns what they give without a fault."""

    def __init__(self, sandbox, scenario):
        self._sandbox, self._scenario = sandbox, scenario
        if scenario.is_forked and "pvbatch" not in scenario.launcher:
            # A profile would leave the server recording.
            sandbox.rehearse([a for a in scenario.arguments() if a not in ("--profile", "profile")])
        sandbox.reset({})
        self._earlier = {}
        if scenario.earlier is not None:
            self._earlier = self._run_cleanly(is_earlier=True).files
        clean = self._run_cleanly(is_survey=True)
        self._new = clean.files
        assert self._new != self._earlier
        self.visits = {name.split(".")[0]: json.loads(text) for name, text in clean.reports.items()}

    def try_out(self, fault):
        """The outcome of a run with ``fault``, unless the run has broken a promise."""
        self._sandbox.reset(self._earlier)
        run = self._sandbox.run(self._scenario.command(), self._scenario.is_forked, fault)
        try:
            assert run.status is not None, "The run hung."
            assert not run.has_changed_inputs, "The run has changed its inputs."
            outcome = self._outcome_of(run, fault)
            files = self._comparable(run.files)
            if outcome is Outcome.WENT_ON:
                self._require_whole_maps(files)
            elif outcome is not Outcome.FAILED:
                assert files == self._new, f"The status is 0. {self._described(files)}"
            elif self._scenario.is_simulation:
                assert self._earlier.items() <= files.items() <= self._new.items(), self._described(
                    files
                )
            else:
                assert files in (self._earlier, self._new), self._described(files)
        except AssertionError as error:
            raise AssertionError(f"{error}\nThe run said:\n{run.said[-3000:]}") from None

        if outcome in (Outcome.FAILED, Outcome.WENT_ON):
            self._require_next_run_to_succeed()
        return outcome

    def _require_next_run_to_succeed(self):
        after = self._comparable(self._run_cleanly().files)
        # A run may keep files in another place, as BlockLagrangian does with superseded maps.
        assert self._new.items() <= after.items(), f"After the next run: {self._described(after)}"

    def _run_cleanly(self, is_earlier=False, is_survey=False):
        command = self._scenario.command(is_earlier)
        run = self._sandbox.run(command, self._scenario.is_forked, is_survey=is_survey)
        assert run.status == 0, f"A run without a fault has failed:\n{run.said}"
        return run

    def _outcome_of(self, run, fault):
        if "fired" not in run.reports:
            assert run.status == 0, "The run has failed before its fault."
            return Outcome.NOT_REACHED
        if run.status:
            return Outcome.FAILED
        if "The simulation goes on." in run.said:
            assert "--stop-on-error" not in self._scenario.line, "It was told to stop, and went on."
            return Outcome.WENT_ON
        if fault.kind == "full disk":
            return Outcome.ROOM_ENOUGH
        callers = run.reports["fired"].split("\n")
        if fault.kind == "exception":
            assert may_recover(fault.detail, callers), f"The status is 0. It came from {callers}."
            return Outcome.RECOVERED
        is_to_mpiexec = "itself" not in str(fault.detail) and not self._scenario.is_started_by_us
        is_too_late = is_to_mpiexec or not AFTERWARDS.isdisjoint(callers)
        assert fault.kind == "signal" and is_too_late, "The status is 0."
        return Outcome.TOO_LATE

    def _comparable(self, files):
        """A profile has other times in each run, so any whole one that is not old counts as new."""
        files = dict(files)
        for name in files.keys() & self._new.keys():
            if name.startswith("profile/") and files[name] != self._earlier[name]:
                if name.endswith(".json"):
                    json.loads(files[name])
                else:
                    Image.open(io.BytesIO(files[name])).verify()
                files[name] = self._new[name]
        return files

    def _require_whole_maps(self, files):
        """After a failure the maps may begin at other steps than those of a clean run."""
        assert self._earlier.items() <= files.items(), self._described(files)
        for name, content in files.items():
            assert name.endswith(".vti") and content.endswith(b"</VTKFile>\n"), f"{name} is cut."
            with tempfile.NamedTemporaryFile() as file:
                file.write(content)
                file.flush()
                reasons = stored_map(file.name)["ReasonForTermination"]
            assert reasons.size and reasons.all(), f"{name} has holes."

    def _described(self, files):
        def state_of(name):
            if name not in files:
                return "missing"
            known = {"earlier": self._earlier.get(name), "new": self._new.get(name)}
            return " and ".join(age for age in known if known[age] == files[name]) or "neither"

        names = sorted({*files, *self._earlier, *self._new})
        return "The files are: " + ", ".join(f"{name} {state_of(name)}" for name in names)
