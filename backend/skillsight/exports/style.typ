// What all PDFs share.
#let (ink, muted, rule, accent) = ("#1c2033", "#585e72", "#e3e1da", "#2f3fa8").map(rgb)
// Other scripts come from whichever of the system's fonts has them.
#let fonts = ("Noto Sans", "Segoe UI", "Helvetica Neue", "Liberation Sans", "DejaVu Sans")
