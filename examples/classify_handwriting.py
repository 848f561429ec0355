"""Classify a folder of handwriting, given examples in one subfolder for each character.

    python examples/classify_handwriting.py EXAMPLES UNSORTED

First says how often it is right on examples that it was not taught.
"""

import sys

from shaperecall import ElasticMemory, batch, evaluate


def main(examples, unsorted):
    taught = batch.labelled(examples)
    result = evaluate.cross_validate(ElasticMemory(), taught.images, taught.labels)
    print(f"{result.accuracy:.1%} right in {result.method}")

    memory = ElasticMemory().fit(taught.images, taught.labels)
    for row in batch.rows(batch.run("recognize", memory, unsorted)):
        print(f"{row['file']}:", row["note"] or f"{row['label']} ({row['score']:.0%})")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
