"""Claims that no simple archive brings about."""

from dataclasses import replace

import importer
from importer.model import Fingerprint
from importer.uploader.mapping import bookkeeping, tags
from importer.uploader.mapping.mapped_training import MappedTraining
from importer.uploader.matching.claims import Claim, Claims, Round
from importer.uploader.matching.ledger import Entry, Ledger
from importer.uploader.matching.stored_content import StoredContent
from importer.uploader.policy import Policy, Verb
from importer.uploader.stores import StoredRun
from tests.support.trainers import Trainer


def test_a_run_without_points_is_left_to_the_training_that_still_has_none(tmp_path):
    log = Trainer(tmp_path).launch(15).log
    [training] = importer.read(log)
    without_points = (Fingerprint("", str(log)),)
    stored = {
        tags.ID: "1",
        tags.ROLE: "training",
        bookkeeping.FINGERPRINTS: bookkeeping.encode_fingerprints(without_points),
    }
    ledger = Ledger([Entry(StoredRun(id, "1", "run", "FAILED", 0, 0, False, "", stored)) for id in "ab"])
    claims = Claims(ledger, StoredContent(store=None, thorough=False), Policy(Verb.SYNC, "", "", (), 0, 0))
    claims.claim(MappedTraining.of(replace(training, series={}, launches=(), fingerprints=without_points)), Round.PLAIN)

    assert claims.claim(MappedTraining.of(training), Round.PLAIN) == Claim(entry=None)
