// Loaded before the page is drawn, or the other theme would flash.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
