"""Version 2 of the joint scale: an observable unit, and judges who may have no say."""
