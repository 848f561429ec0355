"""Make posed, damaged and crowded pictures whose answers are known.

Shapes go in as any picture. What comes out is *coverage*: float32 from 0 (ground) to 1 (ink), which every estimator
reads as it is, and which `photograph` turns into a grey picture. `colour_scene` makes a colour photograph at once.

Examples
--------
>>> from shaperecall import samples, synthetic
>>> key = samples.parts()["key"]
>>> pose = synthetic.random_pose(key, (128, 128), rng=0)
>>> cover = synthetic.damage(synthetic.place(key, pose, (128, 128)), "cut", 0.25, rng=0)
>>> picture = synthetic.photograph(cover, rng=0)
"""

from shaperecall.synthetic.camera import photograph
from shaperecall.synthetic.damaging import DAMAGE, damage
from shaperecall.synthetic.placing import Truth, place, random_pose
from shaperecall.synthetic.scenes import colour_scene, scene
from shaperecall.synthetic.sheets import sheet

__all__ = ["DAMAGE", "Truth", "colour_scene", "damage", "photograph", "place", "random_pose", "scene", "sheet"]
