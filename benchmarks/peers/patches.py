"""Find one piece of a photograph: by SIFT with RANSAC, and by ``cv2.matchTemplate`` at full size.

Each gives its best answer, if it has one, as a score and the 3 x 3 map from the piece to the picture.
"""

import math

import cv2
import numpy as np

Found = list[tuple[float, np.ndarray]]

_CONTRAST = 0.01  # a quarter of OpenCV's default, so that small and pale pieces have enough key points
_RATIO = 0.8  # Lowe's test
_ANGLE_STEP = 6  # degrees


class Sift:
    """Its score is the number of inliers."""

    def __init__(self, piece: np.ndarray, scale: float, perspective: bool) -> None:
        self.sift, self.perspective = cv2.SIFT_create(contrastThreshold=_CONTRAST), perspective
        self.points, self.codes = self._features(piece)

    def find(self, picture: np.ndarray) -> Found:
        points, codes = self._features(picture)
        if not len(self.points) or len(points) < 2:
            return []
        nearest = cv2.BFMatcher().knnMatch(self.codes, codes, k=2)
        pairs = [(one.queryIdx, one.trainIdx) for one, two in nearest if one.distance < _RATIO * two.distance]
        if len(pairs) < 4:
            return []
        own, seen = np.transpose(pairs)
        fit = cv2.findHomography if self.perspective else cv2.estimateAffinePartial2D
        matrix, inliers = fit(self.points[own], points[seen], method=cv2.RANSAC, ransacReprojThreshold=2)
        return [] if matrix is None else [(float(inliers.sum()), square(matrix))]

    def _features(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, codes = self.sift.detectAndCompute(grey(picture), None)
        # OpenCV doubles the picture first, which puts every key point a quarter of a pixel too far right and down.
        return np.array([point.pt for point in points], np.float32) - 0.25, codes


class Correlation:
    """It is told the size, and tries every angle. The best peak is then refined by ``cv2.findTransformECC``."""

    def __init__(self, piece: np.ndarray, scale: float, perspective: bool) -> None:
        self.piece, self.scale, self.perspective = grey(piece), scale, perspective

    def find(self, picture: np.ndarray) -> Found:
        picture = grey(picture)
        score, matrix = max((self._peak(picture, angle) for angle in range(0, 360, _ANGLE_STEP)), key=lambda p: p[0])
        start, motion = (matrix, cv2.MOTION_HOMOGRAPHY) if self.perspective else (matrix[:2], cv2.MOTION_AFFINE)
        try:
            score, matrix = cv2.findTransformECC(self.piece, picture, start.astype(np.float32), motion)
        except cv2.error:  # it did not converge, so the peak stands
            return [(score, matrix)]
        return [(score, square(matrix))]

    def _peak(self, picture: np.ndarray, angle: float) -> tuple[float, np.ndarray]:
        """The picture is turned, not the piece, so that the whole piece counts and needs no mask."""
        turn, (height, width) = cv2.getRotationMatrix2D((0, 0), angle, 1 / self.scale), picture.shape
        corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ turn[:, :2].T
        turn[:, 2] = -corners.min(axis=0)
        turned = cv2.warpAffine(picture, turn, [math.ceil(side) for side in np.ptp(corners, axis=0)])
        _, score, _, corner = cv2.minMaxLoc(cv2.matchTemplate(turned, self.piece, cv2.TM_CCOEFF_NORMED))
        turn[:, 2] -= corner
        return score, np.linalg.inv(square(turn))


def grey(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def square(matrix: np.ndarray) -> np.ndarray:
    """An affine map or a homography, as 3 x 3."""
    return np.vstack([matrix, (0, 0, 1)])[:3]
